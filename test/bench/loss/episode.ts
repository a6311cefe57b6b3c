// One partial fault, from its start to the end of its incident, with the real service and its default grace.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../lab/faults/index.ts';
import { type Cluster, type Podpath, verdictOf, waitFor } from '../../lab/index.ts';

export interface Episode {
  fault: Fault<Cluster>;
  /** The target for its first webhook. */
  withinSeconds: number;
  /** The true share of packets. With it, the fault is held for five minutes, and the stated share is compared. */
  share?: number;
}

export interface Result extends Episode {
  /** To the first webhook with the right rule and nodes, or Infinity. */
  seconds: number;
  /** Whether exactly one incident opened, and it had the right rule and nodes at the end. */
  isOneAndRight: boolean;
  /** Webhooks that named another rule or other nodes. */
  wrong: number;
  statedShare: number;
  secondsToResolve: number;
}

const GIVE_UP_MS = 180_000;
const RATE_AFTER_MS = 300_000;
/** Time for a second incident to open. */
const HOLD_MS = 30_000;

export async function playEpisode(podpath: Podpath, episode: Episode): Promise<Result> {
  const { fault } = episode;
  const earlier = (await podpath.incidents()).length;
  const opened = async () => (await podpath.incidents()).slice(earlier);
  const isRight = ({ finding }) => verdictOf(finding) === verdictOf(fault);
  const startedAt = Date.now();
  const undo = await fault.inject(podpath.cluster);
  const firstRight = () => podpath.webhooksSince(startedAt).find(({ incident }) => isRight(incident));
  const named = await waitFor(fault.story, firstRight, GIVE_UP_MS).catch(() => undefined);
  await sleep(Math.max(HOLD_MS, episode.share ? startedAt + RATE_AFTER_MS - Date.now() : 0));
  const atTheEnd = await opened();
  const stated = (await podpath.health()).findings.find((finding) => isRight({ finding }))?.summary;
  if (!named) console.error(await podpath.describe());

  const mendedAt = Date.now();
  await undo();
  const allResolved = async () => (await opened()).every(({ resolvedAt }) => resolvedAt);
  await waitFor('every incident to resolve', allResolved, 2 * GIVE_UP_MS).catch(() => undefined);
  const secondsToResolve = (Date.now() - mendedAt) / 1000;
  await podpath.waitUntilHealthy().catch((error) => console.error(error.message));
  const size = podpath.cluster.nodes.length;
  console.error(`${size} nodes, ${fault.story}: ${stated} ${podpath.alertsSince(startedAt).join('; ')}`);
  return {
    ...episode,
    seconds: named ? (named.at - startedAt) / 1000 : Infinity,
    isOneAndRight: (await opened()).length === 1 && atTheEnd.some((one) => isRight(one) && !one.resolvedAt),
    wrong: podpath.webhooksSince(startedAt).filter(({ incident }) => !isRight(incident)).length,
    statedShare: Number(/([\d.]+)%/.exec(stated ?? '')?.[1]) / 100,
    secondsToResolve,
  };
}
