/* What each trace event becomes in OTF2. */
#include "export/otf2/writer.h"

static const uint32_t users_fields = MPELOG_HAS_VALUE | MPELOG_HAS_TEXT;
static const uint32_t end_fields = MPELOG_HAS_END_VALUE | MPELOG_HAS_END_TEXT;

static OTF2_TimeStamp time_of(const struct otf2_writer *writer, const struct trace_event *event) {
    return (uint64_t)event->ns - (uint64_t)writer->origin_ns;
}

/* A rank that sends to itself has both requests of one message. */
static uint64_t request_of(const struct trace_event *event) {
    return 2 * event->serial + (event->kind == TRACE_POST || event->kind == TRACE_RECEIVE);
}

static uint64_t bytes_of(const mpelog_record *record) {
    return (uint64_t)time_max(record->bytes, 0);
}

static void add_text(struct otf2_writer *writer, enum otf2_attribute id, const char *text) {
    OTF2_AttributeList_AddStringRef(writer->attributes, id, otf2_string(writer, text));
}

/* The event that takes the list empties it. */
static OTF2_AttributeList *fields_of(struct otf2_writer *writer, const mpelog_record *record,
                                     uint32_t wanted) {
    const struct {
        enum otf2_attribute id;
        uint32_t field;
        int64_t number;
    } numbers[] = {{ATTRIBUTE_PEER, MPELOG_HAS_PEER, record->peer},
                   {ATTRIBUTE_TAG, MPELOG_HAS_TAG, record->tag},
                   {ATTRIBUTE_COMM, MPELOG_HAS_COMM, record->comm},
                   {ATTRIBUTE_BYTES, MPELOG_HAS_BYTES, record->bytes},
                   {ATTRIBUTE_INSIDE, MPELOG_HAS_INSIDE, record->inside_ns},
                   {ATTRIBUTE_VALUE, MPELOG_HAS_VALUE, record->value},
                   {ATTRIBUTE_END_VALUE, MPELOG_HAS_END_VALUE, record->end_value}};
    wanted &= record->fields;
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (wanted & numbers[index].field)
            OTF2_AttributeList_AddInt64(writer->attributes, numbers[index].id,
                                        numbers[index].number);
    if (wanted & MPELOG_HAS_TEXT)
        add_text(writer, ATTRIBUTE_TEXT, record->text);
    if (wanted & MPELOG_HAS_END_TEXT)
        add_text(writer, ATTRIBUTE_END_TEXT, record->end_text);
    if (wanted & MPELOG_HAS_SITE)
        OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_SITE, record->site);
    if (wanted & MPELOG_HAS_SITE && symbols_place(writer->display_names.symbols, record->site))
        add_text(writer, ATTRIBUTE_PLACE,
                 symbols_label(writer->display_names.symbols, record->site));
    return writer->attributes;
}

static OTF2_AttributeList *details_of(struct otf2_writer *writer, const mpelog_record *record,
                                      uint32_t wanted) {
    if (record->calls != 1)
        OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_CALLS, record->calls);
    if (record->flags)
        add_text(writer, ATTRIBUTE_FLAGS, flag_words(record->flags).text);
    return fields_of(writer, record, wanted);
}

static void write_send(struct otf2_writer *writer, const struct trace_event *event) {
    const mpelog_record *message = &event->record;
    OTF2_CommRef comm = otf2_message_comm(writer, message);
    OTF2_AttributeList *details = details_of(writer, message, users_fields | end_fields);
    if (message->fields & MPELOG_HAS_COMPLETED)
        OTF2_EvtWriter_MpiIsend(writer->events, details, time_of(writer, event),
                                (uint32_t)message->peer, comm, (uint32_t)message->tag,
                                bytes_of(message), request_of(event));
    else
        OTF2_EvtWriter_MpiSend(writer->events, details, time_of(writer, event),
                               (uint32_t)message->peer, comm, (uint32_t)message->tag,
                               bytes_of(message));
}

/* A receive is blocking if one call both posts and completes it. */
static void write_posting(struct otf2_writer *writer, const struct trace_event *event) {
    bool arrives = !(event->record.flags & MPELOG_OPEN);
    if (arrives && writer->last_entered.start_ns == event->ns &&
        writer->last_entered.end_ns == event->record.end_ns)
        return;
    if (arrives && !map_insert(&writer->posted_receives, event->serial))
        fail_memory(writer->export->error);
    OTF2_EvtWriter_MpiIrecvRequest(writer->events, NULL, time_of(writer, event), request_of(event));
}

static void write_receive(struct otf2_writer *writer, const struct trace_event *event) {
    const mpelog_record *message = &event->record;
    OTF2_CommRef comm = otf2_message_comm(writer, message);
    OTF2_AttributeList *details = details_of(writer, message, 0);
    void *posting = map_find(&writer->posted_receives, event->serial);
    if (posting) {
        map_remove(&writer->posted_receives, posting);
        OTF2_EvtWriter_MpiIrecv(writer->events, details, time_of(writer, event),
                                (uint32_t)message->rank, comm, (uint32_t)message->tag,
                                bytes_of(message), request_of(event));
    } else {
        OTF2_EvtWriter_MpiRecv(writer->events, details, time_of(writer, event),
                               (uint32_t)message->rank, comm, (uint32_t)message->tag,
                               bytes_of(message));
    }
}

static void write_message_event(struct otf2_writer *writer, const struct trace_event *event) {
    const mpelog_record *message = &event->record;
    if (message->rank < 0 || message->peer < 0 || message->peer >= writer->ranks)
        export_lose(writer->export, "messages to or from other jobs",
                    event->kind == (message->rank < 0 ? TRACE_RECEIVE : TRACE_SEND));
    else if (event->kind == TRACE_SEND)
        write_send(writer, event);
    else if (event->kind == TRACE_POST)
        write_posting(writer, event);
    else if (event->kind == TRACE_COMPLETE && !is_unmatched_receive(message))
        OTF2_EvtWriter_MpiIsendComplete(writer->events, NULL, time_of(writer, event),
                                        request_of(event));
    else if (event->kind == TRACE_RECEIVE && !(message->flags & MPELOG_OPEN))
        write_receive(writer, event);
}

/* A collective, one-sided or file call, with what it works on. */
struct operation {
    const struct call_meaning *call;
    const struct otf2_comm *comm;
    uint32_t peer;
};

static uint32_t root_of(const struct otf2_writer *writer, const struct otf2_comm *comm,
                        const mpelog_record *record) {
    if (!(record->fields & MPELOG_HAS_PEER))
        return OTF2_COLLECTIVE_ROOT_NONE;
    if (comm->kind == MPELOG_INTERCOMM && record->peer == record->rank)
        return OTF2_COLLECTIVE_ROOT_SELF;
    if (comm->kind == MPELOG_INTERCOMM && record->peer == MPELOG_PROC_NULL)
        return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    return otf2_rank_in(&writer->comms, comm, record->rank, record->peer);
}

/* As in a log that was imported. Scalasca would hand such a root on to MPI. */
static bool lacks_root(const struct operation *operation) {
    OTF2_RegionRole role = operation->call->role;
    return (role == OTF2_REGION_ROLE_COLL_ONE2ALL || role == OTF2_REGION_ROLE_COLL_ALL2ONE) &&
           operation->peer == OTF2_COLLECTIVE_ROOT_NONE;
}

/* Every event of a record gets the same answer, so that what begins also ends. */
static bool find_operation(const struct otf2_writer *writer, const mpelog_record *record,
                           struct operation *operation) {
    const struct call_meaning *call = &writer->names[record->name].call;
    if (call->action == CALL_PLAIN || record->flags & MPELOG_FAILED ||
        record->kind != (call->is_persistent ? MPELOG_EVENT : MPELOG_STATE))
        return false;
    const struct otf2_comm *comm = otf2_comm_of(&writer->comms, record);
    if (!comm)
        return false;
    *operation = (struct operation){call, comm, root_of(writer, comm, record)};
    switch (call->action) {
    case CALL_PUT:
    case CALL_GET:
    case CALL_ATOMIC:
        return comm->kind == MPELOG_WINDOW && operation->peer != OTF2_UNDEFINED_UINT32;
    case CALL_FENCE:
        return comm->kind == MPELOG_WINDOW;
    case CALL_READ:
    case CALL_WRITE:
        return comm->kind == MPELOG_FILE && record->fields & MPELOG_HAS_BYTES;
    default:
        return true;
    }
}

static void begin_operation(struct otf2_writer *writer, const struct trace_event *event) {
    struct operation operation;
    if (!find_operation(writer, &event->record, &operation))
        return;
    const struct call_meaning *call = operation.call;
    OTF2_EvtWriter *out = writer->events;
    OTF2_TimeStamp time = time_of(writer, event);
    uint64_t bytes = bytes_of(&event->record), id = request_of(event);
    uint32_t object = operation.comm->object;
    if (call->action == CALL_NEIGHBORHOOD)
        export_lose(writer->export, "operations of neighbourhood collectives", 1);
    else if (lacks_root(&operation))
        export_lose(writer->export, "operations of collectives with an unknown root", 1);
    else if (call->action == CALL_COLLECTIVE && call->is_nonblocking)
        OTF2_EvtWriter_NonBlockingCollectiveRequest(out, NULL, time, id);
    else if (call->action == CALL_COLLECTIVE)
        OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, time);
    else if (call->action == CALL_FENCE)
        OTF2_EvtWriter_RmaCollectiveBegin(out, NULL, time);
    else if (call->action == CALL_PUT)
        OTF2_EvtWriter_RmaPut(out, NULL, time, object, operation.peer, bytes, id);
    else if (call->action == CALL_GET)
        OTF2_EvtWriter_RmaGet(out, NULL, time, object, operation.peer, bytes, id);
    else if (call->action == CALL_ATOMIC)
        OTF2_EvtWriter_RmaAtomic(out, NULL, time, object, operation.peer, call->operation, bytes,
                                 call->operation == OTF2_RMA_ATOMIC_TYPE_ACCUMULATE ? 0 : bytes,
                                 id);
    else
        OTF2_EvtWriter_IoOperationBegin(
            out, NULL, time, object,
            call->action == CALL_READ ? OTF2_IO_OPERATION_MODE_READ : OTF2_IO_OPERATION_MODE_WRITE,
            (call->is_nonblocking ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING : 0) |
                (call->is_collective ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : 0),
            bytes, id);
}

static void end_collective(struct otf2_writer *writer, const struct trace_event *event,
                           const struct operation *operation) {
    const struct call_meaning *call = operation->call;
    struct volume bytes = volume_of(call->operation, &event->record,
                                    otf2_membership(&writer->comms, operation->comm, event->rank));
    export_lose(writer->export, "exact bytes received, which this log lacks", bytes.is_estimate);
    if (call->is_nonblocking)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(
            writer->events, NULL, time_of(writer, event), call->operation, operation->comm->id,
            operation->peer, bytes.sent, bytes.received, request_of(event));
    else
        OTF2_EvtWriter_MpiCollectiveEnd(writer->events, NULL, time_of(writer, event),
                                        call->operation, operation->comm->id, operation->peer,
                                        bytes.sent, bytes.received);
}

/* A blocking operation ends with its call, and any other where it is completed. */
static void end_operation(struct otf2_writer *writer, const struct trace_event *event) {
    struct operation operation;
    if (!find_operation(writer, &event->record, &operation) ||
        operation.call->action == CALL_NEIGHBORHOOD || lacks_root(&operation))
        return;
    const struct call_meaning *call = operation.call;
    OTF2_EvtWriter *out = writer->events;
    OTF2_TimeStamp time = time_of(writer, event);
    uint32_t object = operation.comm->object;
    bool is_of_file = call->action == CALL_READ || call->action == CALL_WRITE;
    if (call->is_nonblocking != (event->kind == TRACE_COMPLETE)) {
        if (is_of_file && call->is_nonblocking)
            OTF2_EvtWriter_IoOperationIssued(out, NULL, time, object, request_of(event));
    } else if (call->action == CALL_COLLECTIVE) {
        end_collective(writer, event, &operation);
    } else if (call->action == CALL_FENCE) {
        OTF2_EvtWriter_RmaCollectiveEnd(out, NULL, time, OTF2_COLLECTIVE_OP_BARRIER,
                                        OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY,
                                        object, OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    } else if (is_of_file) {
        OTF2_EvtWriter_IoOperationComplete(out, NULL, time, object, OTF2_UNDEFINED_UINT64,
                                           request_of(event));
    } else if (call->is_nonblocking) {
        OTF2_EvtWriter_RmaOpCompleteNonBlocking(out, NULL, time, object, request_of(event));
    } else {
        OTF2_EvtWriter_RmaOpCompleteBlocking(out, NULL, time, object, request_of(event));
    }
}

void otf2_write_event(struct otf2_writer *writer, const struct trace_event *event) {
    const mpelog_record *record = &event->record;
    OTF2_TimeStamp time = time_of(writer, event);
    if (record->kind == MPELOG_MESSAGE) {
        write_message_event(writer, event);
    } else if (event->kind == TRACE_COMPLETE) {
        end_operation(writer, event);
    } else if (event->kind == TRACE_ENTER) {
        OTF2_RegionRef region = otf2_region(writer, record);
        OTF2_EvtWriter_Enter(writer->events, details_of(writer, record, ~end_fields), time, region);
        writer->last_entered = (struct interval){record->start_ns, record->end_ns};
        begin_operation(writer, event);
    } else if (event->kind == TRACE_LEAVE) {
        end_operation(writer, event);
        OTF2_EvtWriter_Leave(writer->events, fields_of(writer, record, end_fields), time,
                             otf2_region(writer, record));
    } else if (record->kind == MPELOG_EVENT) {
        OTF2_StringRef name = otf2_name_string(writer, record->name);
        OTF2_EvtWriter_ParameterString(writer->events, details_of(writer, record, ~0U), time,
                                       EVENT_PARAMETER, name);
        begin_operation(writer, event);
    } else {
        OTF2_MetricRef metric = otf2_metric(writer, record->name);
        OTF2_EvtWriter_Metric(
            writer->events, details_of(writer, record, ~(uint32_t)MPELOG_HAS_VALUE), time, metric,
            1, &(OTF2_Type){OTF2_TYPE_INT64}, &(OTF2_MetricValue){.signed_int = record->value});
    }
}
