-- For every server of a cluster, after node.sql. Put the cluster's name in place of CLUSTER_NAME.
-- Where this table exists, cpc reads and writes through it. A batch has one run, and so goes to one shard.

CREATE TABLE IF NOT EXISTS cpc.all_usage AS cpc.usage
ENGINE = Distributed('CLUSTER_NAME', 'cpc', 'usage', run);
