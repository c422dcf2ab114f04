/** CPU performance counters for the current thread, and the queries of the cpc daemon. */
module io.cpc {
    requires java.management;
    // For the thread dump that ties Java's threads to the kernel's. HotSpot offers none without JFR.
    requires jdk.jfr;
    requires jdk.management;

    exports io.cpc;
}
