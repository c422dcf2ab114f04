package io.cpc;

/** Constants for the commonest keys. {@link Query#by(String, String...)} takes any keys by name. */
public enum Grouping {
    // In lower case, each name is one that the daemon takes.
    THREAD,
    PROCESS,
    CORE,
    USER,
    CGROUP,
    COMMAND,
    CORE_KIND,
    USER_CGROUP
}
