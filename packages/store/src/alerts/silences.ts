import { and, eq, gt, lte, type SQL } from 'drizzle-orm';
import { audit, type OrgContext } from '../context.ts';
import { hasId, onlyRow } from '../database/sql.ts';
import { newestFirst, type Page, type PageRequest, toPage } from '../paging.ts';
import { found, Refusal } from '../refusal.ts';
import { silences } from '../schema/index.ts';
import { type Cluster, getCluster } from '../tenancy/clusters.ts';
import { reviewConversations } from './conversations.ts';
import { withAlertLock } from './lock.ts';
import { countOutOfReach, labelsWithinReach, selectsWithinReach } from './reach.ts';

export type Silence = typeof silences.$inferSelect;
export type SilenceSpec = Pick<Silence, 'matchers' | 'comment' | 'startsAt' | 'endsAt'>;

export const SILENCE_STATUSES = ['scheduled', 'active', 'ended'] as const;
export type SilenceStatus = (typeof SILENCE_STATUSES)[number];

/** Every incident is weighed against every silence of its organisation that has not ended. */
const MAX_SILENCES = 1000;

function hasStatus(status: SilenceStatus, now: number): SQL | undefined {
  if (status === 'ended') return lte(silences.endsAt, now);
  return and(gt(silences.endsAt, now), (status === 'active' ? lte : gt)(silences.startsAt, now));
}

export function silenceStatus({ startsAt, endsAt }: Silence, now: number): SilenceStatus {
  if (endsAt <= now) return 'ended';
  return startsAt <= now ? 'active' : 'scheduled';
}

function selectSilences(ctx: OrgContext, condition: SQL | undefined) {
  return ctx.db
    .select()
    .from(silences)
    .where(and(eq(silences.orgId, ctx.orgId), selectsWithinReach(ctx, silences.matchers), condition));
}

export async function listSilences(
  ctx: OrgContext,
  status: SilenceStatus | undefined,
  page: PageRequest,
): Promise<Page<Silence>> {
  const { after, order } = newestFirst(silences.createdAt, silences.id, page);
  const rows = await selectSilences(ctx, and(status && hasStatus(status, ctx.now()), after))
    .orderBy(...order)
    .limit(page.limit + 1);
  return toPage(rows, page, ({ createdAt, id }) => ({ at: createdAt, key: id }));
}

export function activeSilences(ctx: OrgContext, now: number): Promise<Silence[]> {
  return selectSilences(ctx, hasStatus('active', now));
}

/** How many silences that have not ended a key that is limited by label cannot see. */
export function countHiddenSilences(ctx: OrgContext): Promise<number> {
  return countOutOfReach(ctx, silences, silences.matchers, gt(silences.endsAt, ctx.now()));
}

export async function getSilence(ctx: OrgContext, id: string): Promise<Silence> {
  return found(await selectSilences(ctx, hasId(silences.id, id)), `silence ${id}`);
}

/** The silence of a key that is limited by label gets those labels too, so that it mutes only what the key sees. */
export async function createSilence(ctx: OrgContext, spec: SilenceSpec): Promise<Silence> {
  const labels = labelsWithinReach(ctx, spec.matchers.labels);
  const matchers = ctx.clusterLabels ? { ...spec.matchers, labels } : spec.matchers;
  return withAlertLock(ctx, async (tx) => {
    // A mistyped name would otherwise mute nothing, and say so to nobody.
    for (const cluster of matchers.clusters ?? []) await getCluster(tx, cluster);
    const unended = await tx.db.$count(silences, and(eq(silences.orgId, tx.orgId), gt(silences.endsAt, tx.now())));
    if (unended >= MAX_SILENCES) {
      throw new Refusal('conflict', `An organisation may have at most ${MAX_SILENCES} silences that have not ended.`);
    }
    const values = { ...spec, matchers, orgId: tx.orgId, createdAt: tx.now(), createdBy: tx.actor };
    const silence = onlyRow(await tx.db.insert(silences).values(values).returning());
    await audit(tx, 'silence.created', silence, { matchers, endsAt: new Date(spec.endsAt) });
    await reviewConversations(tx);
    return silence;
  });
}

/** The silence stays on record, since it explains why nobody was told. */
async function endNow(tx: OrgContext, silence: Silence): Promise<void> {
  const now = tx.now();
  await tx.db
    .update(silences)
    .set({ startsAt: Math.min(silence.startsAt, now), endsAt: now })
    .where(eq(silences.id, silence.id));
  await audit(tx, 'silence.ended', silence);
}

export function endSilence(ctx: OrgContext, id: string): Promise<void> {
  return withAlertLock(ctx, async (tx) => {
    const silence = await getSilence(tx, id);
    if (silence.endsAt <= tx.now()) return;
    await endNow(tx, silence);
    await reviewConversations(tx);
  });
}

/** Takes a deleted cluster out of every silence that names it, so that none mutes the next cluster of that name. */
export function releaseSilences(ctx: OrgContext, cluster: Cluster): Promise<void> {
  // An archived cluster gave up its name, which may now be its successor's.
  const ownName = cluster.archivedAt === null ? cluster.name : undefined;
  return withAlertLock({ ...ctx, clusterLabels: undefined }, async (tx) => {
    for (const silence of await selectSilences(tx, gt(silences.endsAt, tx.now()))) {
      const { clusters = [] } = silence.matchers;
      const others = clusters.filter((name) => name !== ownName && name.toLowerCase() !== cluster.id);
      if (others.length === clusters.length) continue;
      if (others.length === 0) await endNow(tx, silence);
      else {
        const matchers = { ...silence.matchers, clusters: others };
        await tx.db.update(silences).set({ matchers }).where(eq(silences.id, silence.id));
      }
    }
  });
}
