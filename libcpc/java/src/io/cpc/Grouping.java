package io.cpc;

/** What each row of an answer stands for. Later releases may add constants. */
public enum Grouping {
    // In the order of cpcq_grouping.
    THREAD,
    PROCESS,
    CORE,
    USER,
    CGROUP,
    COMMAND,
    CORE_KIND,
    USER_CGROUP
}
