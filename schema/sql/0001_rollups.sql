-- docs/schema.md explains the views, and the rules that the tables keep.
--
-- Column cN holds the event at position N of the row's layout: NULL if it was not counted, and decimal
-- text from 2^63 up. These columns have no type, because INTEGER would round such text to a float.
-- marks has three bits for each position, from the lowest: partial, scaled, and "covers no time".
-- An event "charged:E" is what was charged of E. Where a layout has none, E was charged in full.

CREATE TABLE boot (
    id INTEGER PRIMARY KEY,
    uuid TEXT NOT NULL UNIQUE,
    exits_lost INTEGER NOT NULL DEFAULT 0 -- 1: some of its exit records are no longer kept
);

CREATE TABLE event (
    layout INTEGER NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (layout, position)
) WITHOUT ROWID;

-- Thread names, commands, cgroup paths and reasons.
CREATE TABLE label (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL UNIQUE);

CREATE TABLE workload (
    id INTEGER PRIMARY KEY,
    uid INTEGER NOT NULL,
    restricted INTEGER NOT NULL,
    cgroup INTEGER NOT NULL,  -- a label, or 0 for all that were folded
    command INTEGER NOT NULL, -- likewise
    UNIQUE (uid, restricted, cgroup, command)
);

CREATE TABLE rollup (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    boot INTEGER NOT NULL REFERENCES boot,
    layout INTEGER NOT NULL,
    tier INTEGER NOT NULL,       -- 0: one interval; 1: a minute; 2: an hour; 3: a day or more
    start_ns INTEGER NOT NULL,   -- by the wall clock, which may step
    end_ns INTEGER NOT NULL,
    elapsed_ns INTEGER NOT NULL, -- by a clock that never steps
    age_ns INTEGER NOT NULL,     -- the sum of elapsed_ns up to and including this rollup
    cpu_ns NOT NULL,             -- the time of all cores, busy and idle
    counted INTEGER NOT NULL,    -- a bit for each position, over all cores
    missed INTEGER NOT NULL,
    first_id INTEGER NOT NULL,   -- it is the sum of the rollups that were stored as first_id to id
    gap_ns INTEGER NOT NULL,     -- the time between those that none of them covered
    stepped INTEGER NOT NULL,    -- 1: the wall clock jumped within it
    folded INTEGER NOT NULL,     -- 1: some of its work is in no row of thread_usage
    detail INTEGER NOT NULL,     -- its finest key: 0 user, 1 cgroup, 2 command, 3 process, 4 thread
    weight INTEGER NOT NULL      -- its rows of counts
);
CREATE INDEX rollup_by_tier ON rollup (tier);
CREATE INDEX rollup_by_end ON rollup (end_ns);

-- Each start of the daemon that stored rollups. Its id is random, so copies of the file share only their past.
CREATE TABLE run (first_rollup INTEGER PRIMARY KEY, id INTEGER NOT NULL);

-- The longest of the stretches that make up a rollup's gap_ns.
CREATE TABLE gap (
    rollup INTEGER NOT NULL REFERENCES rollup,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    PRIMARY KEY (rollup, start_ns)
) WITHOUT ROWID;

-- An event has no row if it was measured throughout, one row if every CPU went without it throughout and
-- for the same reason, and otherwise a row for each CPU.
CREATE TABLE quality (
    rollup INTEGER NOT NULL REFERENCES rollup,
    position INTEGER NOT NULL,
    cpu INTEGER NOT NULL, -- -1: the sum of all
    measured_ns NOT NULL, estimated_ns NOT NULL, paused_ns NOT NULL, unavailable_ns NOT NULL,
    reason INTEGER NOT NULL REFERENCES label,
    PRIMARY KEY (rollup, position, cpu)
) WITHOUT ROWID;

-- Each row describes the thread anew, so that a name is seen only by those who may see the workload.
CREATE TABLE thread_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    thread INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    process INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    tid INTEGER NOT NULL,
    name INTEGER NOT NULL REFERENCES label,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, thread, workload)
) WITHOUT ROWID;

-- Only what is not in thread_usage: a process's usage is the sum of its rows in both.
CREATE TABLE process_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    process INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    pid INTEGER NOT NULL,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, process, workload)
) WITHOUT ROWID;

-- Complete by itself, whatever the two tables above hold.
CREATE TABLE workload_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    workload INTEGER NOT NULL REFERENCES workload,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, workload)
) WITHOUT ROWID;

-- workload_usage summed by owner, so that years of it are quick to read.
CREATE TABLE user_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    workload INTEGER NOT NULL REFERENCES workload,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, workload)
) WITHOUT ROWID;

CREATE TABLE core_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    cpu INTEGER NOT NULL,
    idle INTEGER NOT NULL, -- 0: the busy time
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, cpu, idle)
) WITHOUT ROWID;

-- The part of a core's busy time that is in no workload. No row stands for none.
CREATE TABLE unattributed_usage (
    rollup INTEGER NOT NULL REFERENCES rollup,
    cpu INTEGER NOT NULL,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (rollup, cpu)
) WITHOUT ROWID;

-- Lifetime totals, a row for each owner that the task has had. workload is the one in which it ended.
CREATE TABLE thread_exit (
    boot INTEGER NOT NULL REFERENCES boot,
    thread INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    restricted INTEGER NOT NULL,
    rollup INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    pid INTEGER NOT NULL,
    started_ns INTEGER NOT NULL,
    ended_ns INTEGER NOT NULL,
    process INTEGER NOT NULL,
    tid INTEGER NOT NULL,
    name INTEGER NOT NULL REFERENCES label,
    cpu INTEGER,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (boot, thread, uid, restricted)
) WITHOUT ROWID;
CREATE INDEX thread_exit_by_rollup ON thread_exit (rollup);

CREATE TABLE process_exit (
    boot INTEGER NOT NULL REFERENCES boot,
    process INTEGER NOT NULL,
    uid INTEGER NOT NULL,
    restricted INTEGER NOT NULL,
    rollup INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    pid INTEGER NOT NULL,
    started_ns INTEGER NOT NULL,
    ended_ns INTEGER NOT NULL,
    threads INTEGER NOT NULL,
    marks INTEGER NOT NULL, c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15,
    PRIMARY KEY (boot, process, uid, restricted)
) WITHOUT ROWID;
CREATE INDEX process_exit_by_rollup ON process_exit (rollup);

-- What the daemon had booked at its last rollup, for taking up counts that the kernel kept. Not history.
CREATE TABLE checkpoint (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

CREATE VIEW rollups AS
SELECT r.id AS rollup, datetime(start_ns / 1000000000, 'unixepoch') AS start,
    datetime(end_ns / 1000000000, 'unixepoch') AS time, elapsed_ns / 1e9 AS seconds, uuid AS boot_id,
    first_id AS first_rollup, tier, folded
FROM rollup r JOIN boot ON boot.id = r.boot;

CREATE VIEW workloads AS
SELECT w.id AS workload, uid, restricted, CAST(g.bytes AS TEXT) AS cgroup, CAST(c.bytes AS TEXT) AS command
FROM workload w LEFT JOIN label g ON g.id = w.cgroup LEFT JOIN label c ON c.id = w.command;

CREATE VIEW workload_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM workload_usage u JOIN workloads USING (workload)
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

CREATE VIEW thread_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, r.boot, thread AS thread_id,
    process AS process_id, nullif(tid, 0) AS tid, nullif(pid, 0) AS pid, CAST(bytes AS TEXT) AS name,
    uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM thread_usage u JOIN workloads USING (workload) JOIN label ON label.id = u.name
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

CREATE VIEW core_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, cpu, state,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM (SELECT iif(idle, 'idle', 'busy') AS state, * FROM core_usage) u
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

CREATE VIEW unattributed_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, cpu,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM unattributed_usage u
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

CREATE VIEW exited_threads AS
SELECT datetime(started_ns / 1000000000, 'unixepoch') AS started,
    datetime(ended_ns / 1000000000, 'unixepoch') AS ended, boot, thread AS thread_id, process AS process_id,
    nullif(tid, 0) AS tid, nullif(pid, 0) AS pid, CAST(bytes AS TEXT) AS name, u.uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM thread_exit u JOIN workloads USING (workload) JOIN label ON label.id = u.name JOIN event USING (layout);

CREATE VIEW exited_processes AS
SELECT datetime(started_ns / 1000000000, 'unixepoch') AS started,
    datetime(ended_ns / 1000000000, 'unixepoch') AS ended, boot, process AS process_id, nullif(pid, 0) AS pid,
    threads, u.uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END AS count,
    u.marks >> (3 * position) & 1 AS partial, u.marks >> (3 * position + 1) & 1 AS scaled
FROM process_exit u JOIN workloads USING (workload) JOIN event USING (layout);
