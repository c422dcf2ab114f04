/* Handles, sets, requests and what the machine counts. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"

TEST(the_constants_are_those_of_solaris) {
    const int subcodes[] = {CPC_INVALID_EVENT,          CPC_INVALID_PICNUM,   CPC_INVALID_ATTRIBUTE,
                            CPC_ATTRIBUTE_OUT_OF_RANGE, CPC_RESOURCE_UNAVAIL, CPC_PIC_NOT_CAPABLE,
                            CPC_REQ_INVALID_FLAGS,      CPC_CONFLICTING_REQS, CPC_ATTR_REQUIRES_PRIVILEGE,
                            CPC_PBIND_FAILED,           CPC_HV_NO_ACCESS};
    const int flags[] = {CPC_OVF_NOTIFY_EMT, CPC_COUNT_USER, CPC_COUNT_SYSTEM, CPC_COUNT_HV};
    const int others[] = {CPC_VER_CURRENT, CPC_BIND_LWP_INHERIT, CPC_CAP_OVERFLOW_INTERRUPT,
                          CPC_CAP_OVERFLOW_PRECISE};
    for (int i = 0; i < 11; ++i) {
        CHECK(subcodes[i] == i + 1);
    }
    CHECK(memcmp(flags, (int[]){1, 2, 4, 8}, sizeof flags) == 0);
    CHECK(memcmp(others, (int[]){2, 1, 1, 2}, sizeof others) == 0);
}

TEST(open_takes_only_version_2) {
    CHECK(cpc_open(1) == NULL && errno == EINVAL);
    errno = 0;
    CHECK(cpc_open(3) == NULL && errno == EINVAL);
}

TEST(close_unbinds_and_frees_everything) {
    const int before = open_descriptors();
    cpc_t* other = cpc_open(CPC_VER_CURRENT);
    cpc_set_t* set = cpc_set_create(other);
    CHECK(cpc_set_add_request(other, set, "page-faults", 0, CPC_COUNT_USER, 0, NULL) == 0);
    CHECK(cpc_buf_create(other, set) != NULL && cpc_bind_curlwp(other, set, 0) == 0);
    CHECK(open_descriptors() > before);
    CHECK(cpc_close(other) == 0);
    CHECK(open_descriptors() == before);
    FAILS(cpc_disable(cpc), EINVAL, NO_SUBCODE);
}

TEST(without_a_handler_errors_go_to_stderr) {
    int ends[2];
    const int kept = dup(STDERR_FILENO);
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    const bool failed = cpc_seterrhndlr(cpc, NULL) == 0 && cpc_enable(cpc) == -1 && errno == EINVAL;
    const bool needs_handle = cpc_set_create(NULL) == NULL && errno == EINVAL;
    dup2(kept, STDERR_FILENO);
    char printed[512] = "";
    CHECK(failed && needs_handle && read(ends[0], printed, sizeof printed - 1) > 0);
    CHECK(strstr(printed, "libcpc: cpc_enable: cannot use the thread's set") == printed);
    CHECK(strstr(printed, "\nlibcpc: cpc_set_create: ") != NULL);
}

TEST(a_set_belongs_to_its_handle) {
    cpc_t* other = cpc_open(CPC_VER_CURRENT);
    cpc_set_t* set = cpc_set_create(other);
    FAILS(cpc_set_destroy(cpc, set), EINVAL, NO_SUBCODE);
    FAILS(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 0, NULL), EINVAL, NO_SUBCODE);
    FAILS(cpc_bind_curlwp(cpc, set, 0), EINVAL, NO_SUBCODE);
    REPORTS(CHECK(cpc_buf_create(cpc, set) == NULL), EINVAL, NO_SUBCODE);
    CHECK(cpc_set_destroy(other, set) == 0 && cpc_close(other) == 0);
}

TEST(requests_are_numbered_from_0_up_to_32) {
    cpc_set_t* set = cpc_set_create(cpc);
    for (int i = 0; i < 32; ++i) {
        CHECK(cpc_set_add_request(cpc, set, "page-faults", 10000 * i, CPC_COUNT_USER, 0, NULL) == i);
    }
    FAILS(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 0, NULL), EINVAL,
          CPC_RESOURCE_UNAVAIL);
    CHECK(cpc_bind_curlwp(cpc, set, 0) == 0);
    touch_pages(1000);
    CHECK_FAULTS(count_of(set, 0), 1000);
    CHECK_FAULTS(count_of(set, 31), 311000);
}

TEST(a_wrong_request_is_refused_with_its_subcode) {
    const struct {
        const char* event;
        uint_t flags;
        int subcode;
    } wrong[] = {
        {"no-such-event", BOTH_MODES, CPC_INVALID_EVENT},
        {"", BOTH_MODES, CPC_INVALID_EVENT},
        {"%s%n\n", BOTH_MODES, CPC_INVALID_EVENT},
        {"0x10000000000000000", BOTH_MODES, CPC_INVALID_EVENT},
        {NULL, BOTH_MODES, NO_SUBCODE},
        {"page-faults", 0, CPC_REQ_INVALID_FLAGS},
        {"page-faults", BOTH_MODES | 16, CPC_REQ_INVALID_FLAGS},
        {"page-faults:k", CPC_COUNT_USER, CPC_REQ_INVALID_FLAGS},
        {"cpu-time", CPC_COUNT_USER, CPC_REQ_INVALID_FLAGS},
        {"context-switches", CPC_COUNT_USER, CPC_REQ_INVALID_FLAGS},
        {"migrations:u", BOTH_MODES, CPC_REQ_INVALID_FLAGS},
        {"page-faults", CPC_COUNT_HV, CPC_HV_NO_ACCESS},
    };
    cpc_set_t* set = cpc_set_create(cpc);
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; ++i) {
        FAILS(cpc_set_add_request(cpc, set, wrong[i].event, 0, wrong[i].flags, 0, NULL), EINVAL,
              wrong[i].subcode);
    }
    CHECK(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 0, NULL) == 0);
}

TEST(attributes_are_checked) {
    cpc_set_t* set = cpc_set_create(cpc);
    cpc_attr_t attribute = {"colour", 1};
    FAILS(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 1, &attribute), EINVAL,
          CPC_INVALID_ATTRIBUTE);
    CHECK(strstr(last_message(), "\"colour\"") != NULL);
    FAILS(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 1, NULL), EINVAL, NO_SUBCODE);

    attribute = (cpc_attr_t){"picnum", cpc_npic(cpc)};
    FAILS(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 1, &attribute), EINVAL,
          CPC_INVALID_PICNUM);
    --attribute.ca_val;
    CHECK(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 1, &attribute) == 0);
    CHECK(cpc_set_add_request(cpc, set, "page-faults", 0, CPC_COUNT_USER, 1, &attribute) == 1);
    FAILS(cpc_bind_curlwp(cpc, set, 0), EINVAL, CPC_CONFLICTING_REQS);
}

static void describe_request(void* text, int index, const char* event, uint64_t preset, uint_t flags,
                             int nattrs, const cpc_attr_t* attrs) {
    fprintf(text, "%d %s %" PRIu64 " %u", index, event, preset, flags);
    for (int i = 0; i < nattrs; ++i) {
        fprintf(text, " %s=%" PRIu64, attrs[i].ca_name, attrs[i].ca_val);
    }
    fputs(";", text);
}

TEST(walk_requests_gives_back_copies_of_what_was_added) {
    cpc_set_t* set = fault_set(7);
    char event[] = "cpu-time";
    char name[] = "picnum";
    CHECK(cpc_set_add_request(cpc, set, event, UINT64_MAX, BOTH_MODES, 1, &(cpc_attr_t){name, 0}) == 1);
    event[0] = name[0] = 'x';
    char described[128] = "";
    FILE* text = fmemopen(described, sizeof described, "w");
    cpc_walk_requests(cpc, set, text, describe_request);
    fclose(text);
    CHECK(strcmp(described, "0 page-faults 7 2;1 cpu-time 18446744073709551615 6 picnum=0;") == 0);
    REPORTS(cpc_walk_requests(cpc, set, NULL, NULL), EINVAL, NO_SUBCODE);
}

typedef struct {
    char text[1 << 14];
} Names;

static void add_name(void* names, const char* name) {
    char* text = ((Names*)names)->text;
    snprintf(text + strlen(text), sizeof(Names) - strlen(text), "<%s>", name);
}

static void add_name_of_first_counter(void* names, uint_t picno, const char* name) {
    CHECK(picno == 0);
    add_name(names, name);
}

static void add_to_a_set(void* unused, const char* name) {
    (void)unused;
    CHECK(cpc_set_add_request(cpc, cpc_set_create(cpc), name, 0, BOTH_MODES, 0, NULL) == 0);
}

TEST(the_walks_list_events_that_can_be_added) {
    static Names all, first, generic, first_generic, attributes;
    cpc_walk_events_all(cpc, &all, add_name);
    cpc_walk_events_pic(cpc, 0, &first, add_name_of_first_counter);
    CHECK(strstr(all.text, "<cpu-time>") != NULL && strstr(all.text, "<page-faults>") != NULL);
    CHECK(strcmp(all.text, first.text) == 0);
    cpc_walk_events_all(cpc, NULL, add_to_a_set);

    cpc_walk_generic_events_all(cpc, &generic, add_name);
    cpc_walk_generic_events_pic(cpc, 0, &first_generic, add_name_of_first_counter);
    CHECK((strstr(generic.text, "<PAPI_tot_cyc>") != NULL) == (strstr(all.text, "<cycles>") != NULL));
    CHECK(strcmp(generic.text, first_generic.text) == 0);
    cpc_walk_generic_events_all(cpc, NULL, add_to_a_set);

    cpc_walk_attrs(cpc, &attributes, add_name);
    CHECK(strstr(attributes.text, "<picnum>") != NULL);
}

TEST(the_walks_refuse_a_counter_past_the_last) {
    REPORTS(cpc_walk_events_pic(cpc, cpc_npic(cpc), NULL, add_name_of_first_counter), EINVAL,
            CPC_INVALID_PICNUM);
    REPORTS(cpc_walk_generic_events_pic(cpc, 32, NULL, add_name_of_first_counter), EINVAL,
            CPC_INVALID_PICNUM);
    REPORTS(cpc_walk_events_all(cpc, NULL, NULL), EINVAL, NO_SUBCODE);
    REPORTS(cpc_walk_attrs(cpc, NULL, NULL), EINVAL, NO_SUBCODE);
}

TEST(the_machine_describes_itself) {
    CHECK(cpc_npic(cpc) >= 1 && cpc_npic(cpc) <= 32);
    CHECK(cpc_caps(cpc) == (CPC_CAP_OVERFLOW_INTERRUPT | CPC_CAP_OVERFLOW_PRECISE));
    CHECK(strstr(cpc_cciname(cpc), "perf") != NULL);
    CHECK(strstr(cpc_cpuref(cpc), "perf_event_open(2)") != NULL);
}
