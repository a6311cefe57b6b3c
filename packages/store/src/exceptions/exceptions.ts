import { and, asc, eq, gt, or, type SQL } from 'drizzle-orm';
import { withAlertLock } from '../alerts/lock.ts';
import { containsLabels, labelsWithinReach } from '../alerts/reach.ts';
import { audit, hasLabels, type OrgContext } from '../context.ts';
import { isUuid, onlyRow } from '../database/sql.ts';
import { type Page, type PageRequest, toPage } from '../paging.ts';
import { changesIn } from '../patch.ts';
import { found, Refusal } from '../refusal.ts';
import { clusters, exceptions, type Labels } from '../schema/index.ts';
import { getClusterInUse } from '../tenancy/clusters.ts';
import { reconsiderWithin, type StoredException } from './in-force.ts';

export interface ExceptionSpec extends Pick<StoredException, 'name' | 'rule' | 'severity' | 'reason'> {
  /** An id or a name. Exactly one of `cluster` and `labels` is given. */
  cluster?: string;
  labels?: Labels;
  nodes?: string[];
  /** By default the one that it has, or else whoever makes it. */
  owner?: string;
  endsAt?: number;
}

export interface ExceptionRecord {
  exception: StoredException;
  cluster: { id: string; name: string } | null;
}

export interface SavedException extends ExceptionRecord {
  created: boolean;
  /** The clusters to wake. */
  affected: string[];
}

/** Each evaluation reads those of its organisation. */
const MAX_EXCEPTIONS = 2000;

/** A caller who is limited by label sees the exceptions that can apply to its own clusters alone. */
function selectExceptions({ db, orgId, clusterLabels }: OrgContext, condition: SQL | undefined) {
  const inReach = clusterLabels && or(hasLabels(clusterLabels), containsLabels(exceptions.labels, clusterLabels));
  return db
    .select({ exception: exceptions, cluster: { id: clusters.id, name: clusters.name } })
    .from(exceptions)
    .leftJoin(clusters, eq(clusters.id, exceptions.clusterId))
    .where(and(eq(exceptions.orgId, orgId), inReach, condition));
}

function isException(idOrName: string): SQL {
  return eq(isUuid(idOrName) ? exceptions.id : exceptions.name, idOrName);
}

export async function listExceptions(ctx: OrgContext, page: PageRequest): Promise<Page<ExceptionRecord>> {
  const rows = await selectExceptions(ctx, page.cursor && gt(exceptions.name, page.cursor.key))
    .orderBy(asc(exceptions.name))
    .limit(page.limit + 1);
  return toPage(rows, page, ({ exception }) => ({ key: exception.name }));
}

export async function getException(ctx: OrgContext, idOrName: string): Promise<ExceptionRecord> {
  return found(await selectExceptions(ctx, isException(idOrName)), `exception ${idOrName}`);
}

async function checkRoomFor(tx: OrgContext, name: string): Promise<void> {
  const own = eq(exceptions.orgId, tx.orgId);
  if ((await tx.db.$count(exceptions, and(own, eq(exceptions.name, name)))) > 0) {
    throw new Refusal('name-taken', `There is already an exception called ${name}.`);
  }
  if ((await tx.db.$count(exceptions, own)) >= MAX_EXCEPTIONS) {
    throw new Refusal('conflict', `An organisation may have at most ${MAX_EXCEPTIONS} exceptions.`);
  }
}

/** With `replace`, one of that name is brought in line, and applying the same spec again changes nothing. */
export function saveException(ctx: OrgContext, spec: ExceptionSpec, { replace = false } = {}): Promise<SavedException> {
  return withAlertLock(ctx, async (tx) => {
    const { name, rule, severity, reason, nodes = null, endsAt = null } = spec;
    const [existing] = replace ? await selectExceptions(tx, isException(name)) : [];
    const old = existing?.exception;
    const cluster = spec.cluster === undefined ? null : await getClusterInUse(tx, spec.cluster);
    const labels = cluster ? null : labelsWithinReach(tx, spec.labels);
    const owner = spec.owner ?? old?.owner ?? tx.actor.name ?? tx.actor.type;
    const fields = { clusterId: cluster?.id ?? null, labels, rule, nodes, severity, reason, owner, endsAt };
    if (old && !changesIn(fields, old)) return { exception: old, cluster, created: false, affected: [] };

    if (!old) await checkRoomFor(tx, name);
    const values = { ...fields, dueAt: endsAt };
    const exception = onlyRow(
      await tx.db
        .insert(exceptions)
        .values({ ...values, name, orgId: tx.orgId, createdAt: tx.now(), createdBy: tx.actor })
        .onConflictDoUpdate({ target: [exceptions.orgId, exceptions.name], set: values })
        .returning(),
    );
    const details = { ...fields, clusterId: undefined, cluster: cluster?.name, endsAt: endsAt && new Date(endsAt) };
    await audit(tx, old ? 'exception.updated' : 'exception.created', exception, details);
    return { exception, cluster, created: !old, affected: await reconsiderWithin(tx, [exception, old ?? exception]) };
  });
}

/** Returns the clusters to wake. */
export function deleteException(ctx: OrgContext, idOrName: string): Promise<string[]> {
  return withAlertLock(ctx, async (tx) => {
    const { exception } = await getException(tx, idOrName);
    await tx.db.delete(exceptions).where(eq(exceptions.id, exception.id));
    await audit(tx, 'exception.deleted', exception, { rule: exception.rule });
    return reconsiderWithin(tx, [exception]);
  });
}
