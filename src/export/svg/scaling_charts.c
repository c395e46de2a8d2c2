#include "export/svg/scaling_charts.h"

#include "analysis/scaling/scaling.h"
#include "analysis/symbols/short_names.h"
#include "base/text.h"
#include "export/svg/picture.h"

#include <stdio.h>

enum chart_kind { CHART_SPEEDUP, CHART_EFFICIENCY, CHART_PARTS, CHARTS };

enum {
    CHART_WIDTH = 400,
    PLOT_LEFT = 64,
    PLOT_TOP = 40,
    PLOT_WIDTH = 310,
    PLOT_HEIGHT = 220,
    LEGEND_TOP = PLOT_TOP + PLOT_HEIGHT + 56,
    MOST_LINES = 6,
    MOST_RANK_LABELS = 7,
    MOST_TICKS = 5
};

/* Okabe and Ito's, which people who are colour-blind can tell apart. */
static const uint32_t line_colors[MOST_LINES] = {0x0072b2, 0xd55e00, 0x009e73,
                                                 0xcc79a7, 0xe69f00, 0x56b4e9};

static const char *const line_names[CHART_PARTS][MOST_LINES] = {
    {"measured", "ideal"},
    {"global", "computation scaling", "parallel", "load balance", "serialisation (estimated)",
     "transfer (estimated)"}};

struct chart {
    struct svg_picture *picture;
    const struct scaling *scaling;
    enum chart_kind kind;
    double left, top_value;
};

static bool has_line(const struct chart *chart, size_t line) {
    if (line >= MOST_LINES)
        return false;
    return chart->kind == CHART_PARTS
               ? line < chart->scaling->parts.count && chart->scaling->parts.items[line].stops_at
               : line_names[chart->kind][line] != NULL;
}

static double value_of(const struct chart *chart, size_t line, size_t at) {
    const struct scaled_run *run = &chart->scaling->runs.items[at];
    const struct efficiency *own = &run->report->efficiency;
    const double values[CHART_PARTS][MOST_LINES] = {
        {run->speedup, run->ideal_speedup},
        {run->global_efficiency, run->computation_scaling, own->parallel, own->load_balance,
         own->serialisation, own->transfer}};
    return chart->kind == CHART_PARTS ? chart->scaling->parts.items[line].times[at].ns
                                      : values[chart->kind][line];
}

/* The runs are evenly spaced, as their sizes mostly double. */
static double x_of(const struct chart *chart, size_t run) {
    return svg_rounded(chart->left +
                       PLOT_WIDTH * ((double)run + 0.5) / (double)chart->scaling->runs.count);
}

static double y_of(const struct chart *chart, double value) {
    return svg_rounded(PLOT_TOP + PLOT_HEIGHT * (1 - value / chart->top_value));
}

static struct label tick_label(const struct chart *chart, double value) {
    struct label label = mean_time_label(value);
    if (chart->kind != CHART_PARTS)
        snprintf(label.text, sizeof label.text, chart->kind == CHART_SPEEDUP ? "%g" : "%g%%",
                 chart->kind == CHART_SPEEDUP ? value : 100 * value);
    return label;
}

static void draw_value_axis(struct chart *chart) {
    double most = 1;
    for (size_t line = 0; has_line(chart, line); line++)
        for (size_t run = 0; run < chart->scaling->runs.count; run++)
            most = fmax(most, value_of(chart, line, run));
    double step = pow(10, floor(log10(most / MOST_TICKS)));
    step *= most <= MOST_TICKS * step       ? 1
            : most <= MOST_TICKS * 2 * step ? 2
            : most <= MOST_TICKS * 5 * step ? 5
                                            : 10;
    int ticks = (int)ceil(most / step - 1e-9);
    chart->top_value = ticks * step;
    for (int tick = 0; tick <= ticks; tick++) {
        double y = y_of(chart, tick * step);
        svg_rect(chart->picture, (struct svg_box){chart->left, y, PLOT_WIDTH, 1}, 0xdddddd);
        svg_text(chart->picture, (struct svg_place){chart->left - 6, y, PLOT_LEFT, "end"},
                 SVG_FAINT_COLOR, tick_label(chart, tick * step).text);
    }
}

static void draw_rank_axis(const struct chart *chart) {
    size_t count = chart->scaling->runs.count, step = (count - 1) / MOST_RANK_LABELS + 1;
    double y = PLOT_TOP + PLOT_HEIGHT + 14;
    for (size_t run = 0; run < count; run += step)
        svg_text(chart->picture, (struct svg_place){x_of(chart, run), y, PLOT_LEFT, "middle"},
                 SVG_FAINT_COLOR,
                 count_label((uint64_t)chart->scaling->runs.items[run].ranks).text);
    svg_text(chart->picture,
             (struct svg_place){chart->left + PLOT_WIDTH / 2.0, y + SVG_LINE, PLOT_WIDTH, "middle"},
             SVG_FAINT_COLOR, "ranks");
}

/* A line has a gap where its value is unknown. Each lies a little aside, so that none hides
 * another. */
static void draw_line(const struct chart *chart, size_t line) {
    struct export_stream *stream = &chart->picture->stream;
    bool is_ideal = chart->kind == CHART_SPEEDUP && line == 1;
    uint32_t color = is_ideal ? SVG_OTHERS_COLOR : line_colors[line];
    stream_printf(stream,
                  "<g class=\"line\" stroke=\"#%06x\" fill=\"#%06x\" stroke-width=\"2\" "
                  "transform=\"translate(%zu)\">\n",
                  color, color, chart->kind == CHART_SPEEDUP ? 0 : 3 * line);
    for (size_t run = 0; run < chart->scaling->runs.count; run++) {
        double value = value_of(chart, line, run);
        double before = run ? value_of(chart, line, run - 1) : NAN;
        if (!isnan(value) && !isnan(before))
            stream_printf(stream, "<line x1=\"%g\" y1=\"%g\" x2=\"%g\" y2=\"%g\"%s/>\n",
                          x_of(chart, run - 1), y_of(chart, before), x_of(chart, run),
                          y_of(chart, value), is_ideal ? " stroke-dasharray=\"4 3\"" : "");
        if (!isnan(value) && !is_ideal)
            stream_printf(stream, "<circle cx=\"%g\" cy=\"%g\" r=\"2\"/>\n", x_of(chart, run),
                          y_of(chart, value));
    }
    stream_printf(stream, "</g>\n");
    struct sentence name = {""};
    const struct scaled_part *part =
        chart->kind == CHART_PARTS ? &chart->scaling->parts.items[line] : NULL;
    if (part && is_function_part(part))
        sentence_add(&name, "%s (sampled)", short_name(part->name).text);
    else
        sentence_add(&name, "%s", part ? part->name : line_names[chart->kind][line]);
    double y = LEGEND_TOP + (double)line * SVG_LINE;
    svg_rect(chart->picture, (struct svg_box){chart->left, y - 1, 16, 3}, color);
    svg_text(chart->picture, (struct svg_place){chart->left + 22, y, PLOT_WIDTH - 22, NULL},
             SVG_TEXT_COLOR, name.text);
}

static void draw_chart(struct svg_picture *picture, const struct scaling *scaling,
                       enum chart_kind kind) {
    struct chart chart = {picture, scaling, kind, (double)kind * CHART_WIDTH + PLOT_LEFT, 1};
    const char *titles[CHARTS] = {scaling->is_weak ? "Scaled speed-up, weak scaling"
                                                   : "Speed-up, strong scaling",
                                  "Efficiency",
                                  has_line(&chart, 0) ? "What stops scaling: time per rank"
                                                      : "Nothing is seen to stop scaling"};
    svg_text(picture, (struct svg_place){chart.left, SVG_LINE, PLOT_WIDTH, NULL}, SVG_TEXT_COLOR,
             titles[kind]);
    if (!has_line(&chart, 0))
        return;
    draw_value_axis(&chart);
    draw_rank_axis(&chart);
    for (size_t line = 0; has_line(&chart, line); line++)
        draw_line(&chart, line);
}

/* Returns where the next line would go. With no picture it only measures. */
static double draw_lacks(struct svg_picture *picture, const struct scaling *scaling) {
    double y = LEGEND_TOP + MOST_LINES * SVG_LINE;
    for (size_t at = 0; at < scaling->runs.count; at++) {
        const struct scaled_run *run = &scaling->runs.items[at];
        for (int kind = 0; kind < LACK_KINDS; kind++) {
            if (!lacks_has(&run->report->lacks, kind))
                continue;
            struct sentence line = {""};
            sentence_add(&line, "%.200s is incomplete: %s", run->path,
                         run->report->lacks.items[kind].sentence);
            if (picture)
                svg_text(picture,
                         (struct svg_place){SVG_MARGIN, y, picture->width - 2 * SVG_MARGIN, NULL},
                         SVG_ALARM_COLOR, line.text);
            y += SVG_LINE;
        }
    }
    return y;
}

bool export_scaling_charts(const struct export *export) {
    const struct scaling *scaling = export->options;
    struct svg_picture picture = {.export = export,
                                  .stream.export = export,
                                  .width = CHARTS * CHART_WIDTH,
                                  .height = draw_lacks(NULL, scaling)};
    svg_begin(&picture);
    for (int kind = 0; kind < CHARTS; kind++)
        draw_chart(&picture, scaling, kind);
    draw_lacks(&picture, scaling);
    stream_printf(&picture.stream, "</svg>\n");
    if (picture.room.failed)
        fail_memory(export->error);
    bytes_free(&picture.room);
    return stream_finish(&picture.stream);
}
