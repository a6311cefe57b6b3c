// Functions that take a `Cluster` trust it: one is only ever had from a query that was scoped to its organisation.
import { randomBytes } from 'node:crypto';
import { and, eq, inArray, isNull, type SQL } from 'drizzle-orm';
import { audit, inTransaction, type OrgContext, systemContext, visibleClusters } from '../context.ts';
import { isUniqueViolation } from '../database/errors.ts';
import { isUuid } from '../database/sql.ts';
import { raiseRevision } from '../evaluation/revisions.ts';
import { reconsider } from '../exceptions/in-force.ts';
import { recordNewIdentity } from '../incidents/events.ts';
import { changesIn } from '../patch.ts';
import { found, Refusal } from '../refusal.ts';
import { clusters, evaluations, type GraceOverrides, type Labels, revisions } from '../schema/index.ts';
import { listTokens, rotateToken } from './tokens.ts';

export type Cluster = typeof clusters.$inferSelect;

export interface ClusterSpec {
  name: string;
  labels: Labels;
  grace?: GraceOverrides;
  lossLimits?: Cluster['lossLimits'];
  kubectlContext?: string | null;
  tokenHash?: string;
}

export interface Registration {
  cluster: Cluster;
  created: boolean;
  /** Only when podpath has just made it. */
  token?: string;
  /** A cluster that was there has been given another `tokenHash`. */
  rotated?: boolean;
}

export type ClusterPatch = Partial<
  Pick<Cluster, 'name' | 'labels' | 'grace' | 'lossLimits' | 'uid' | 'kubectlContext'>
>;

function nameTaken(name: string | undefined): Refusal {
  return new Refusal('name-taken', `There is already a cluster called ${name}.`);
}

/** A key that is limited by label must not make a cluster that it could not see, nor move one out of its sight. */
export function checkWithinReach({ clusterLabels = {} }: OrgContext, labels: Labels): void {
  const lacking = Object.entries(clusterLabels).find(([key, value]) => labels[key] !== value);
  if (lacking) throw new Refusal('forbidden', `This key is limited to clusters labelled ${lacking.join('=')}.`);
}

/** An archived cluster has given up its name, and is found only by its id. */
export function isCluster(idOrName: string): SQL | undefined {
  return isUuid(idOrName) ? eq(clusters.id, idOrName) : and(eq(clusters.name, idOrName), isNull(clusters.archivedAt));
}

export async function getCluster(ctx: OrgContext, idOrName: string): Promise<Cluster> {
  const rows = await ctx.db
    .select()
    .from(clusters)
    .where(and(visibleClusters(ctx), isCluster(idOrName)));
  return found(rows, `cluster ${idOrName}`);
}

/** For a change. An archived cluster can only be read and deleted. */
export async function getClusterInUse(ctx: OrgContext, idOrName: string): Promise<Cluster> {
  const cluster = await getCluster(ctx, idOrName);
  if (cluster.archivedAt !== null) throw new Refusal('conflict', `${cluster.name} is archived.`);
  return cluster;
}

/** By cluster id. A cluster that has been removed is left out. */
export async function kubectlContextsOf(ctx: OrgContext, ids: string[]): Promise<Map<string, string | null>> {
  const rows = await ctx.db
    .select({ id: clusters.id, context: clusters.kubectlContext })
    .from(clusters)
    .where(and(eq(clusters.orgId, ctx.orgId), inArray(clusters.id, [...new Set(ids)].filter(isUuid))));
  return new Map(rows.map(({ id, context }) => [id, context]));
}

/** Registrations that run side by side may pass the limit by a few. */
async function checkClusterCount(tx: OrgContext, limit: number): Promise<void> {
  const isInUse = and(eq(clusters.orgId, tx.orgId), isNull(clusters.deletedAt), isNull(clusters.archivedAt));
  const count = await tx.db.$count(clusters, isInUse);
  if (count > limit) throw new Refusal('too-many-clusters', `The limit is ${limit} clusters for each organisation.`);
}

async function insertCluster(
  tx: OrgContext,
  spec: ClusterSpec,
  maxClusters: number,
): Promise<Registration | undefined> {
  const { name, labels, grace, lossLimits, kubectlContext, tokenHash } = spec;
  checkWithinReach(tx, labels);
  const probeKey = randomBytes(32).toString('base64url');
  const [cluster] = await tx.db
    .insert(clusters)
    .values({ orgId: tx.orgId, name, labels, grace, lossLimits, kubectlContext, probeKey, createdAt: tx.now() })
    .onConflictDoNothing()
    .returning();
  if (!cluster) return undefined;
  await checkClusterCount(tx, maxClusters);
  await tx.db.insert(revisions).values({ clusterId: cluster.id });
  await tx.db.insert(evaluations).values({ clusterId: cluster.id });
  await audit(tx, 'cluster.created', cluster, { labels });
  const { secret } = await rotateToken(tx, cluster, { tokenHash });
  return { cluster, created: true, token: secret };
}

export function createCluster(ctx: OrgContext, spec: ClusterSpec, maxClusters = Infinity): Promise<Registration> {
  return inTransaction(ctx, async (tx) => {
    const registration = await insertCluster(tx, spec, maxClusters);
    if (!registration) throw nameTaken(spec.name);
    return registration;
  });
}

/** Creates the cluster, or brings it in line with `spec`. Applying the same spec again changes nothing. */
export function putCluster(ctx: OrgContext, spec: ClusterSpec, maxClusters: number): Promise<Registration> {
  return inTransaction(ctx, async (tx) => {
    const registration = await insertCluster(tx, spec, maxClusters);
    if (registration) return registration;
    const { name, labels, grace, lossLimits, kubectlContext, tokenHash } = spec;
    const cluster = await updateCluster(tx, await getCluster(tx, name), { labels, grace, lossLimits, kubectlContext });
    if (!tokenHash) return { cluster, created: false };
    const current = (await listTokens(tx, cluster)).find((token) => token.expiresAt === null);
    const rotated = current?.hash !== tokenHash;
    if (rotated) await rotateToken(tx, cluster, { tokenHash });
    return { cluster, created: false, rotated };
  });
}

export async function updateCluster(ctx: OrgContext, cluster: Cluster, patch: ClusterPatch): Promise<Cluster> {
  const changes = changesIn(patch, cluster);
  if (!changes) return cluster;
  if (changes.labels) checkWithinReach(ctx, changes.labels);
  try {
    return await inTransaction(ctx, async (tx) => {
      const rows = await tx.db
        .update(clusters)
        .set(changes)
        .where(and(visibleClusters(tx), eq(clusters.id, cluster.id)))
        .returning();
      const updated = found(rows, `cluster ${cluster.name}`);
      await audit(tx, 'cluster.updated', updated, changes);
      if (changes.name || changes.labels) await recordNewIdentity(tx, updated);
      // Other labels may bring other exceptions.
      if (changes.labels) await reconsider(tx, cluster.id);
      else if (changes.grace || changes.lossLimits) await raiseRevision(tx, cluster.id);
      return updated;
    });
  } catch (error) {
    throw isUniqueViolation(error) ? nameTaken(patch.name) : error;
  }
}

/** Binds an unbound cluster to the UID in its first report, and refuses reports from any other cluster. */
export async function checkBinding(ctx: OrgContext, cluster: Cluster, uid: string | undefined): Promise<void> {
  if (uid === undefined || uid === cluster.uid) return;
  const bound = await inTransaction(ctx, async (tx) => {
    const unbound = and(eq(clusters.id, cluster.id), isNull(clusters.uid));
    const [first] = await tx.db.update(clusters).set({ uid }).where(unbound).returning();
    if (first) await audit(tx, 'cluster.bound', cluster, { uid });
    return first ?? getCluster(tx, cluster.id);
  });
  if (bound.uid === uid) return;
  throw new Refusal(
    'cluster-mismatch',
    `This token belongs to ${cluster.name}, which is bound to another Kubernetes cluster. Register this one for a token of its own. If ${cluster.name} was rebuilt, an admin can rebind it: PATCH /v1/clusters/${cluster.name} with {"uid": null}.`,
  );
}

/** For a worker, whose job names only the cluster. Undefined once nothing is left of it. */
export async function clusterOfJob(
  access: Pick<OrgContext, 'db' | 'now'>,
  id: string,
): Promise<{ ctx: OrgContext; cluster: Cluster } | undefined> {
  const [cluster] = await access.db.select().from(clusters).where(eq(clusters.id, id));
  return cluster && { ctx: systemContext(access, cluster.orgId), cluster };
}
