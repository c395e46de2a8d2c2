#include "analysis/symbols/short_names.h"
#include "base/array.h"
#include "tests/unit/suite.h"

/* The long forms are as c++filt writes them. */
static const char *const names[][2] = {
    {"solve", "solve"},
    {"__grid_MOD_solve", "__grid_MOD_solve"},
    {"(logging)", "(logging)"},
    {"(libm.so.6)", "(libm.so.6)"},
    {"", ""},
    {"LAMMPS_NS::PairLJCut::compute(int, int)", "LAMMPS_NS::PairLJCut::compute"},
    {"unsigned long grid::Field<std::pair<int, char> >::sum<3>(int) const &", "grid::Field::sum"},
    {"(anonymous namespace)::step[abi:cxx11](void (*)(int))", "step"},
    {"std::vector<double, std::allocator<double> >::operator[](unsigned long)",
     "std::vector::operator[]"},
    {"Foam::Ostream& Foam::operator<< <double>(Foam::Ostream&, Foam::UList<double> const&)",
     "Foam::operator<<"},
    {"bool operator< <int>(A<int>, A<int>)", "operator<"},
    {"Ptr<int>::operator->() const", "Ptr::operator->"},
    {"Ptr<int>::operator bool() const", "Ptr::operator bool"},
    {"operator new[](unsigned long)", "operator new[]"},
    {"Mesh::operators(int)", "Mesh::operators"},
    {"Mesh::walk(int) const::{lambda(int)#1}::operator()(int) const",
     "Mesh::walk::{lambda#1}::operator()"},
    {"std::enable_if<((3)>(2)), void>::type run<3>()", "run"},
    {"decltype (({parm#1}.size)()) count<Box>(Box&)", "count"},
    {"broken<int(", "broken"}};

START_TEST(a_name_keeps_its_scopes_and_nothing_else) {
    ck_assert_str_eq(short_name(names[_i][0]).text, names[_i][1]);
}

START_TEST(a_name_that_is_still_too_long_is_cut) {
    char name[2000] = "";
    memset(name, 'x', sizeof name - 1);
    struct short_name cut = short_name(name);
    ck_assert_str_eq(cut.text + strspn(cut.text, "x"), "...");
}

START_TEST(a_path_keeps_its_places) {
    struct bytes room = {0};
    ck_assert_str_eq(
        short_labels(&room, "A<int>::f(void (*)(x86)) (a.cc:4) < ... < app+0x1f < g() (app+0x2a)"),
        "A::f (a.cc:4) < ... < app+0x1f < g (app+0x2a)");
    bytes_free(&room);
}

int main(void) {
    TCase *cases = tcase_create("short_names");
    tcase_add_loop_test(cases, a_name_keeps_its_scopes_and_nothing_else, 0, COUNT_OF(names));
    tcase_add_test(cases, a_name_that_is_still_too_long_is_cut);
    tcase_add_test(cases, a_path_keeps_its_places);
    return suite_main("short_names", cases);
}
