// Counts change with every train, and each change of a fact is stored. So they are sent again only when that would teach
// something, which happens ever more rarely while a rate holds.
import type { PathCounts } from '@podpath/snapshot/wire';
import { SECOND } from '../support/time.ts';
import { contrast, rateOf, type Tally, total } from './evidence.ts';

export interface Publication {
  counts: PathCounts[];
  /** As `Meter.trouble` gives it. */
  trouble: string;
  at: number;
}

const SHORTEST_GAP_MS = 5 * SECOND;
const LONGEST_GAP_MS = 30 * SECOND;
/** Three standard deviations, as a G statistic. */
const CLEAR_CONTRAST = 9;

function hasMoved(before: number, now: number, factor: number): boolean {
  return Math.max(before, now) > factor * Math.min(before, now);
}

function hasNewRate(before: Tally, now: Tally): boolean {
  return contrast(before, now) > CLEAR_CONTRAST && hasMoved(rateOf(before), rateOf(now), 1.2);
}

function hasDoubled(before: Tally, now: Tally): boolean {
  return now.lost > 0 && now.sent >= 2 * before.sent;
}

export function isWorthSending(last: Publication, next: Publication, troubledForMs: number): boolean {
  if (next.at - last.at < Math.min(Math.max(troubledForMs / 6, SHORTEST_GAP_MS), LONGEST_GAP_MS)) return false;
  if (next.trouble !== last.trouble) return true;
  for (const kind of new Set(next.counts.map((path) => path.kind))) {
    const ofKind = ({ counts }: Publication): Tally => total(counts.filter((path) => path.kind === kind));
    if (hasDoubled(ofKind(last), ofKind(next)) || hasNewRate(ofKind(last), ofKind(next))) return true;
  }
  return next.counts.some((path) => {
    const before = last.counts.find(({ kind, address }) => kind === path.kind && address === path.address);
    if (!before) return false;
    if (hasNewRate(before, path) || (path.lost >= 8 && hasDoubled(before, path))) return true;
    return path.usualRttMicros !== undefined && hasMoved(before.rttMicros ?? 0, path.rttMicros ?? 0, 1.3);
  });
}
