// Brings clusters to the state of having reported for a while, in seconds: one is written straight into the database,
// and others of its size are copies of it. Their reporters carry on from there, over HTTP.
import { describedEntries, evaluate, planFor, type Roster } from '@podpath/engine';
import { isCollected, type NodeFacts, toWireChunk, VERSION } from '@podpath/snapshot/wire';
import {
  CLUSTER_SOURCE,
  type Cluster,
  clusters,
  inBatches,
  type NewChunk,
  type OrgContext,
  storeChunks,
  systemContext,
} from '@podpath/store';
import { eq } from 'drizzle-orm';
import type { ClusterModel, SimulatedCluster } from '../../fleet/index.ts';
import { type HandedOver, manifestOf } from '../../fleet/reporter.ts';
import type { Stage } from './stage.ts';

export const DAY_MS = 86_400_000;

function rosterOf({ model }: SimulatedCluster): Roster {
  const at = Date.now();
  const heard = (facts: NodeFacts) => ({ facts, lastSeenAt: at });
  const withoutRules = ({ iptables, nftables, ...facts }: NodeFacts): NodeFacts => facts;
  const nodes = new Map(model.machines.map((machine) => [machine.name, heard(withoutRules(model.tablesOf(machine)))]));
  const state = { at, cluster: { facts: model.clusterFacts(), lastSeenAt: at }, nodes };
  return evaluate({ state, open: [] }).roster;
}

function handOver(cluster: SimulatedCluster, roster: Roster) {
  for (const node of cluster.nodes) {
    const plan = { ...planFor(roster, node.machine.name, Date.now()), key: '' };
    node.delivered({ sequence: 0 }, { nextReportSeconds: 0, plan });
  }
  return cluster.reporters.map((reporter) => ({ ...reporter.handOver(), report: reporter.compose() }));
}

async function storedCluster({ store: { db } }: Stage, id: string): Promise<[OrgContext, Cluster]> {
  const [cluster] = await db.select().from(clusters).where(eq(clusters.id, id));
  if (!cluster) throw new Error(`there is no cluster ${id}`);
  return [systemContext({ db, now: Date.now }, cluster.orgId), cluster];
}

/** A source at a time, because busy nodes' chunks would not fit in memory together. */
async function writeChunks(stage: Stage, { id }: SimulatedCluster, sources: readonly HandedOver[]): Promise<void> {
  const owner = await storedCluster(stage, id);
  const written = new Set<string>();
  let unwritten = new Map<string, NewChunk>();
  for (const source of sources) {
    for (const [name, fact] of Object.entries(source.facts)) {
      for (const chunk of isCollected(fact) ? fact.chunks : []) {
        if (written.has(chunk.hash)) continue;
        written.add(chunk.hash);
        const described = describedEntries(name, chunk.entries).length > 0;
        unwritten.set(chunk.hash, { ...toWireChunk(name, chunk.entries), described });
      }
    }
    if (unwritten.size < 1000 && source !== sources.at(-1)) continue;
    await storeChunks(...owner, unwritten);
    unwritten = new Map();
  }
}

async function write(stage: Stage, cluster: SimulatedCluster, roster: Roster, since: number): Promise<void> {
  const { sql } = stage;
  const sources = handOver(cluster, roster);
  await writeChunks(stage, cluster, sources);
  const rows = sources.map(({ facts, report, processId, sequence, digest }) => ({
    ...report,
    source: report.kind === 'node' ? report.node : CLUSTER_SOURCE,
    manifest: manifestOf(facts),
    since: Object.fromEntries(Object.keys(facts).map((fact) => [fact, since])),
    process_id: processId,
    sequence,
    digest,
  }));
  for (const batch of inBatches(rows, 100)) {
    await sql`
      with given as (
        select *, ${cluster.id}::uuid as cluster_id, ${new Date(since)}::timestamptz as at
        from json_to_recordset(${JSON.stringify(batch)}::text::json) as _(source text, manifest json, since json,
          process_id text, sequence int, digest text, gauges json, samples json)
      ), present as (
        insert into sources (cluster_id, source, manifest, since, process_id, sequence, process_since, changed_at, revision)
        select cluster_id, source, manifest, since, process_id, sequence, at, at, 1 from given
      ), seen as (
        insert into last_seen (cluster_id, source, at, process_id, digest, reporter_version, gauges, samples, conntrack_high)
        select cluster_id, source, now(), process_id, digest, ${VERSION}, gauges, samples, false from given
      ), moments as (
        insert into source_history (cluster_id, source, at, presence, process_id, sequence, whole, gauges)
        select cluster_id, source, at, 'reporting', process_id, sequence, true, gauges from given
      )
      insert into fact_history (cluster_id, source, fact, at, ref)
      select cluster_id, source, key, at, value from given, json_each(manifest)`;
  }
}

async function copy({ sql }: Stage, original: string, copies: string[]): Promise<void> {
  const copyTable = async (table: string): Promise<void> => {
    const found = await sql`
      select column_name from information_schema.columns where table_name = ${table} and column_name <> 'cluster_id'`;
    const columns = found.map((row) => `"${row.column_name}"`).join();
    await sql.unsafe(
      `with original as materialized (select * from ${table} where cluster_id = $1)
       insert into ${table} (cluster_id, ${columns}) select copy, ${columns} from unnest($2::uuid[]) copy, original`,
      [original, copies],
    );
  };
  await Promise.all(['chunks', 'fact_history', 'sources', 'last_seen', 'source_history'].map(copyTable));
}

/** Adds clusters that have been healthy for some days. They are not evaluated until `evaluateAll`. */
export async function seed(
  stage: Stage,
  nodes: number,
  { count = 1, days = 1, model }: { count?: number; days?: number; model?: ClusterModel } = {},
): Promise<SimulatedCluster> {
  const original = await stage.fleet.addCluster(nodes, { model });
  const roster = rosterOf(original);
  const copies: string[] = [];
  for (let made = 1; made < count; made++) {
    const cluster = await stage.fleet.addCluster(nodes);
    handOver(cluster, roster);
    copies.push(cluster.id);
  }
  await write(stage, original, roster, Date.now() - days * DAY_MS);
  await copy(stage, original.id, copies);
  return original;
}

/** The worker meets every seeded cluster for the first time. */
export async function evaluateAll(stage: Stage): Promise<void> {
  await stage.sql`analyze`;
  await stage.hearFromAll();
  await stage.sql`update revisions set revision = revision + 1, waiting_since = now()`;
  await stage.evaluated();
}
