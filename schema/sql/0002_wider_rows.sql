-- Makes room for 24 counts in a row, renames the table label to string, and adds packs of tasks, labels, processes'
-- parents, the causes of waits, and what it takes to find damage and to recover from it.
--
-- Columns c16 to c23 follow the rules of c0 to c15. high_marks is to them what marks is to c0 to c15.
--
-- No statement here reads or rewrites a row of counts, so a file of any size migrates by writing a few pages. A CHECK
-- on a new column would make SQLite scan its table.

-- The rename updates every view that it can compile. A user may have added others, such as one that calls a
-- function of the sqlite3 shell. writable_schema makes the rename skip those instead of failing.
PRAGMA writable_schema = ON;
ALTER TABLE label RENAME TO string;
PRAGMA writable_schema = OFF;

-- What the daemon had booked at its last rollup, now as a log. That of version 1 is of no use to a later daemon.
DROP TABLE checkpoint;
CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, length INTEGER NOT NULL, gzip BLOB NOT NULL);

-- There are some thousands of rollups, which are quick to scan, and each index costs a new one a page.
DROP INDEX rollup_by_end;
DROP INDEX rollup_by_tier;
CREATE INDEX rollup_by_tier ON rollup (tier) WHERE tier > 0;

ALTER TABLE thread_usage ADD c16; ALTER TABLE thread_usage ADD c17;
ALTER TABLE thread_usage ADD c18; ALTER TABLE thread_usage ADD c19;
ALTER TABLE thread_usage ADD c20; ALTER TABLE thread_usage ADD c21;
ALTER TABLE thread_usage ADD c22; ALTER TABLE thread_usage ADD c23;
ALTER TABLE thread_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE process_usage ADD c16; ALTER TABLE process_usage ADD c17;
ALTER TABLE process_usage ADD c18; ALTER TABLE process_usage ADD c19;
ALTER TABLE process_usage ADD c20; ALTER TABLE process_usage ADD c21;
ALTER TABLE process_usage ADD c22; ALTER TABLE process_usage ADD c23;
ALTER TABLE process_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE workload_usage ADD c16; ALTER TABLE workload_usage ADD c17;
ALTER TABLE workload_usage ADD c18; ALTER TABLE workload_usage ADD c19;
ALTER TABLE workload_usage ADD c20; ALTER TABLE workload_usage ADD c21;
ALTER TABLE workload_usage ADD c22; ALTER TABLE workload_usage ADD c23;
ALTER TABLE workload_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE user_usage ADD c16; ALTER TABLE user_usage ADD c17;
ALTER TABLE user_usage ADD c18; ALTER TABLE user_usage ADD c19;
ALTER TABLE user_usage ADD c20; ALTER TABLE user_usage ADD c21;
ALTER TABLE user_usage ADD c22; ALTER TABLE user_usage ADD c23;
ALTER TABLE user_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE core_usage ADD c16; ALTER TABLE core_usage ADD c17;
ALTER TABLE core_usage ADD c18; ALTER TABLE core_usage ADD c19;
ALTER TABLE core_usage ADD c20; ALTER TABLE core_usage ADD c21;
ALTER TABLE core_usage ADD c22; ALTER TABLE core_usage ADD c23;
ALTER TABLE core_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE unattributed_usage ADD c16; ALTER TABLE unattributed_usage ADD c17;
ALTER TABLE unattributed_usage ADD c18; ALTER TABLE unattributed_usage ADD c19;
ALTER TABLE unattributed_usage ADD c20; ALTER TABLE unattributed_usage ADD c21;
ALTER TABLE unattributed_usage ADD c22; ALTER TABLE unattributed_usage ADD c23;
ALTER TABLE unattributed_usage ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE thread_exit ADD c16; ALTER TABLE thread_exit ADD c17;
ALTER TABLE thread_exit ADD c18; ALTER TABLE thread_exit ADD c19;
ALTER TABLE thread_exit ADD c20; ALTER TABLE thread_exit ADD c21;
ALTER TABLE thread_exit ADD c22; ALTER TABLE thread_exit ADD c23;
ALTER TABLE thread_exit ADD high_marks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE process_exit ADD c16; ALTER TABLE process_exit ADD c17;
ALTER TABLE process_exit ADD c18; ALTER TABLE process_exit ADD c19;
ALTER TABLE process_exit ADD c20; ALTER TABLE process_exit ADD c21;
ALTER TABLE process_exit ADD c22; ALTER TABLE process_exit ADD c23;
ALTER TABLE process_exit ADD high_marks INTEGER NOT NULL DEFAULT 0;

-- How many of the cap's steps of folding the rollup has been through.
ALTER TABLE rollup ADD squeezed INTEGER NOT NULL DEFAULT 0;
-- Checksums of the rollup's rows in each table. NULL in a rollup that was written at version 1.
ALTER TABLE rollup ADD task_checksum INTEGER; -- of thread_usage and process_usage
ALTER TABLE rollup ADD workload_checksum INTEGER;
ALTER TABLE rollup ADD user_checksum INTEGER;
ALTER TABLE rollup ADD core_checksum INTEGER;
ALTER TABLE rollup ADD unattributed_checksum INTEGER;

-- Days are too coarse to show which cgroups last, so that is noted before they merge: twice the length of the part
-- of the cgroup's path that lasts, and 1 more if the user lasts.
ALTER TABLE workload ADD lasting INTEGER NOT NULL DEFAULT 0;

-- The labels that hold now. A subject is a cgroup's path, "pod UID" or "container ID". An empty value has been removed.
CREATE TABLE cgroup_label (
    subject BLOB NOT NULL,
    name BLOB NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (subject, name)
) WITHOUT ROWID;

-- Work keeps the labels that it had: a workload's cgroup is a string with the path and, if there are labels, a NUL and
-- those. A first value also covers earlier rollups, and waits here until they have been written anew with it.
CREATE TABLE late_label (
    revision INTEGER NOT NULL,
    subject BLOB NOT NULL,
    name BLOB NOT NULL,
    value BLOB NOT NULL,
    since_ns INTEGER NOT NULL,
    last_rollup INTEGER NOT NULL
);
-- That of the latest late label which may cover the rollup, or 0. Revisions rise, and tell a shipper what to send again.
ALTER TABLE rollup ADD revision INTEGER NOT NULL DEFAULT 0;

-- A string, or 0: why the events that have no count and no row in quality were unavailable on every CPU.
ALTER TABLE rollup ADD absent_reason INTEGER NOT NULL DEFAULT 0;

-- The process's parent: its pid, its name as a string, and 1 if it has the row's owner. NULL if it is not known.
ALTER TABLE thread_usage ADD ppid INTEGER; ALTER TABLE thread_usage ADD parent INTEGER;
ALTER TABLE thread_usage ADD own_parent INTEGER;
ALTER TABLE process_usage ADD ppid INTEGER; ALTER TABLE process_usage ADD parent INTEGER;
ALTER TABLE process_usage ADD own_parent INTEGER;
ALTER TABLE process_exit ADD ppid INTEGER; ALTER TABLE process_exit ADD parent INTEGER;
ALTER TABLE process_exit ADD own_parent INTEGER;

-- The causes of the largest waits in a rollup. What is left of a workload's wait-time is of unknown cause. A row with the
-- process 0 has the workload's other processes.
CREATE TABLE waiter (
    rollup INTEGER NOT NULL REFERENCES rollup,
    place INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    process INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    traced_ns NOT NULL,        -- the wait-time that this row tells of
    own_ns NOT NULL, neighbour_ns NOT NULL, throttled_ns NOT NULL,
    longest_ns INTEGER NOT NULL,
    histogram TEXT NOT NULL,   -- how many waits lasted 2^16 ns or more, 2^17 or more and so on, each short of the next
    checksum INTEGER NOT NULL, -- of this row and its blame
    PRIMARY KEY (rollup, place)
) WITHOUT ROWID;

-- The largest parts of a waiter's neighbour_ns.
CREATE TABLE blame (
    rollup INTEGER NOT NULL REFERENCES rollup,
    place INTEGER NOT NULL,
    holder INTEGER NOT NULL REFERENCES workload,
    ns NOT NULL,
    PRIMARY KEY (rollup, place, holder)
) WITHOUT ROWID;

-- Up to 512 tasks that have all these columns in common. A task has rows in thread_usage, thread_exit or process_exit
-- instead if it was stored at version 1, has a count of 2^63 or more, or exited after having had several owners.
--
-- records is JSON, an array of integers for each task, with each hexadecimal digit for a piece of the text: 0 to 9 for
-- themselves, and the letters as in the view pack_counts. Zeros at the end of an array are left out. The integers are:
--   - the key of the thread, or of the process if the pack has no threads, less base_key;
--   - the tid or pid, less the low 22 bits of the key;
--   - unless base_ns is NULL: the start less base_ns, the end less the start, and the last CPU or -1;
--   - the count at each position of the layout. For "charged:E" it is the count of E less the charge.
CREATE TABLE pack (
    id INTEGER PRIMARY KEY, -- the rollup with which it was stored, times 2^24, plus a number
    -- Each record is all that these say: a thread's usage in the rollup, its exit, and its process's exit.
    is_usage INTEGER NOT NULL,
    is_thread_exit INTEGER NOT NULL,
    is_process_exit INTEGER NOT NULL,
    tasks INTEGER NOT NULL,
    boot INTEGER NOT NULL REFERENCES boot,
    layout INTEGER NOT NULL,
    workload INTEGER NOT NULL REFERENCES workload,
    name INTEGER NOT NULL,        -- a string, or 0 for processes alone
    process INTEGER, pid INTEGER, -- NULL if they are each task's own key and tid
    ppid INTEGER, parent INTEGER, own_parent INTEGER,
    threads INTEGER NOT NULL,     -- of each exited process
    marks INTEGER NOT NULL, high_marks INTEGER NOT NULL,
    unknown INTEGER NOT NULL,     -- a bit for each position that was not counted
    base_key INTEGER NOT NULL,
    base_ns INTEGER,
    records BLOB NOT NULL
);

-- What damage has cost, so that every later answer about that time can say so.
CREATE TABLE loss (
    first_rollup INTEGER NOT NULL,
    last_rollup INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    kind INTEGER NOT NULL -- 0: the rollups; 1: their cgroups and commands; 2: their tasks; 3: unbalanced books
);

-- What the generic events counted on the CPU of each boot.
CREATE TABLE meaning (
    boot INTEGER NOT NULL REFERENCES boot,
    event TEXT NOT NULL,
    processor TEXT NOT NULL,
    meaning TEXT NOT NULL,
    PRIMARY KEY (boot, event)
) WITHOUT ROWID;
CREATE VIEW event_meanings AS SELECT boot, event, processor, meaning FROM meaning;

-- Second copies of small tables on which all rollups depend, so that no one page takes everything with it.
CREATE INDEX loss_copy ON loss (first_rollup, last_rollup, start_ns, end_ns, kind);
CREATE INDEX event_copy ON event (name);
CREATE INDEX boot_copy ON boot (exits_lost, uuid);
CREATE INDEX run_copy ON run (id);
CREATE INDEX cgroup_label_copy ON cgroup_label (value);

DROP VIEW IF EXISTS workloads;
CREATE VIEW workloads AS
SELECT w.id AS workload, uid, restricted,
    nullif(CAST(iif(instr(g.bytes, x'00'), substr(g.bytes, 1, instr(g.bytes, x'00') - 1), g.bytes) AS TEXT), '') AS cgroup,
    CAST(c.bytes AS TEXT) AS command
FROM workload w LEFT JOIN string g ON g.id = w.cgroup LEFT JOIN string c ON c.id = w.command;

-- A row for each packed task and event. CROSS JOIN fixes the order, so that filters apply before records are parsed.
CREATE VIEW pack_counts AS
SELECT p.id, is_usage, is_thread_exit, is_process_exit, boot, threads, CAST(bytes AS TEXT) AS name, uid, cgroup, command,
    base_key + json_extract(record.value, '$[0]') AS task,
    coalesce(process, base_key + json_extract(record.value, '$[0]')) AS process, pid,
    (base_key + json_extract(record.value, '$[0]') & 4194303) + coalesce(json_extract(record.value, '$[1]'), 0) AS tid,
    base_ns + coalesce(json_extract(record.value, '$[2]'), 0) AS started_ns,
    coalesce(json_extract(record.value, '$[3]'), 0) AS lived_ns,
    e.name AS event,
    CASE WHEN unknown >> e.position & 1 THEN NULL
        WHEN raw.position IS NULL
        THEN coalesce(json_extract(record.value, '$[' || (iif(base_ns IS NULL, 2, 5) + e.position) || ']'), 0)
        ELSE coalesce(json_extract(record.value, '$[' || (iif(base_ns IS NULL, 2, 5) + raw.position) || ']'), 0)
            - coalesce(json_extract(record.value, '$[' || (iif(base_ns IS NULL, 2, 5) + e.position) || ']'), 0)
    END AS count,
    iif(e.position < 16, marks, high_marks) >> (e.position % 16 * 3) & 1 AS partial,
    iif(e.position < 16, marks, high_marks) >> (e.position % 16 * 3 + 1) & 1 AS scaled
FROM pack p CROSS JOIN workloads USING (workload) LEFT JOIN string ON string.id = p.name
CROSS JOIN event e ON e.layout = p.layout
LEFT JOIN event raw ON raw.layout = e.layout AND raw.name = substr(e.name, 9) AND e.name GLOB 'charged:*'
CROSS JOIN json_each('[[' || replace(replace(replace(replace(replace(hex(records),
    'A', ','), 'B', '],['), 'D', '-'), 'E', ',0'), 'F', ',0,0,0') || ']]') record;

DROP VIEW IF EXISTS workload_counts;
CREATE VIEW workload_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM workload_usage u JOIN workloads USING (workload)
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

DROP VIEW IF EXISTS thread_counts;
CREATE VIEW thread_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, r.boot, thread AS thread_id,
    process AS process_id, nullif(tid, 0) AS tid, nullif(pid, 0) AS pid, CAST(bytes AS TEXT) AS name,
    uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM thread_usage u JOIN workloads USING (workload) JOIN string ON string.id = u.name
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout
UNION ALL
SELECT datetime(r.end_ns / 1000000000, 'unixepoch'), r.id, r.boot, task, process, nullif(tid, 0),
    nullif(coalesce(pid, tid), 0), name, uid, cgroup, command, event, count, partial, scaled
FROM rollup r CROSS JOIN pack_counts u ON u.id BETWEEN r.id << 24 AND (r.id + 1 << 24) - 1 WHERE is_usage;

DROP VIEW IF EXISTS core_counts;
CREATE VIEW core_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, cpu, state,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM (SELECT iif(idle, 'idle', 'busy') AS state, * FROM core_usage) u
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

DROP VIEW IF EXISTS unattributed_counts;
CREATE VIEW unattributed_counts AS
SELECT datetime(r.end_ns / 1000000000, 'unixepoch') AS time, r.id AS rollup, cpu,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM unattributed_usage u
JOIN rollup r ON r.id = u.rollup JOIN event ON event.layout = r.layout;

DROP VIEW IF EXISTS exited_threads;
CREATE VIEW exited_threads AS
SELECT datetime(started_ns / 1000000000, 'unixepoch') AS started,
    datetime(ended_ns / 1000000000, 'unixepoch') AS ended, boot, thread AS thread_id, process AS process_id,
    nullif(tid, 0) AS tid, nullif(pid, 0) AS pid, CAST(bytes AS TEXT) AS name, u.uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM thread_exit u JOIN workloads USING (workload) JOIN string ON string.id = u.name
JOIN event USING (layout)
UNION ALL
SELECT datetime(started_ns / 1000000000, 'unixepoch'), datetime((started_ns + lived_ns) / 1000000000, 'unixepoch'),
    boot, task, process, nullif(tid, 0), nullif(coalesce(pid, tid), 0), name, uid, cgroup, command,
    event, count, partial, scaled
FROM pack_counts WHERE is_thread_exit;

DROP VIEW IF EXISTS exited_processes;
CREATE VIEW exited_processes AS
SELECT datetime(started_ns / 1000000000, 'unixepoch') AS started,
    datetime(ended_ns / 1000000000, 'unixepoch') AS ended, boot, process AS process_id, nullif(pid, 0) AS pid,
    threads, u.uid, cgroup, command,
    event.name AS event,
    CASE position WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3 WHEN 4 THEN c4 WHEN 5 THEN c5
        WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8 WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11
        WHEN 12 THEN c12 WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 WHEN 16 THEN c16
        WHEN 17 THEN c17 WHEN 18 THEN c18 WHEN 19 THEN c19 WHEN 20 THEN c20 WHEN 21 THEN c21
        WHEN 22 THEN c22 WHEN 23 THEN c23 END AS count,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3) & 1 AS partial,
    iif(position < 16, marks, high_marks) >> (position % 16 * 3 + 1) & 1 AS scaled
FROM process_exit u JOIN workloads USING (workload) JOIN event USING (layout)
UNION ALL
SELECT datetime(started_ns / 1000000000, 'unixepoch'), datetime((started_ns + lived_ns) / 1000000000, 'unixepoch'),
    boot, task, nullif(tid, 0), threads, uid, cgroup, command, event, count, partial, scaled
FROM pack_counts WHERE is_process_exit;
