import { CLOCK_TOLERANCE_MS, type Cluster, checkKept, keptSince, type OrgContext } from '@podpath/store';
import { Problem } from '../http/problem.ts';
import { toTimestamp } from '../schemas/common.ts';

export interface Range {
  from: number;
  to: number;
}

export function checkOrder({ from, to }: Range, available: Range): void {
  if (from <= to) return;
  const kept = { from: toTimestamp(available.from), to: toTimestamp(available.to) };
  const detail = `from (${toTimestamp(from)}) is after to (${toTimestamp(to)}). What is kept runs from ${kept.from} to ${kept.to}.`;
  throw new Problem('invalid-request', detail, kept);
}

export function checkPast(name: string, time: number | undefined, now: number): void {
  if (time === undefined || time <= now + CLOCK_TOLERANCE_MS) return;
  throw new Problem('time-not-kept', `${name} is in the future: it is now ${toTimestamp(now)}.`, {
    to: toTimestamp(now),
  });
}

/** A range of the cluster's kept history. By default, all of it. */
export async function keptRange(ctx: OrgContext, cluster: Cluster, asked: Partial<Range>): Promise<Range> {
  for (const time of [asked.from, asked.to]) if (time !== undefined) await checkKept(ctx, cluster, time);
  const available = { from: (await keptSince(ctx, cluster)) ?? 0, to: ctx.now() };
  const range = { from: asked.from ?? available.from, to: asked.to ?? Math.max(available.to, asked.from ?? 0) };
  checkOrder(range, available);
  return range;
}
