// Runs today's rules over stored moments, a slice at a time. It writes only to its own row, so it can send no alert.
import { setTimeout as sleep } from 'node:timers/promises';
import { diagnose, extendSpans, findRegressions, REGRESSION_HISTORY_MS, type Regression } from '@podpath/engine';
import type { Handler } from '@podpath/queue';
import type { ClusterState } from '@podpath/snapshot/wire';
import {
  type Cluster,
  claimReplay,
  dueEvaluations,
  dueReplays,
  isTooLarge,
  type OrgContext,
  prepared,
  type Replay,
  readSummaries,
  retainedSince,
  type StateLoader,
  saveReplay,
  sourcesChangedIn,
} from '@podpath/store';
import type { WorkerServices } from '../services.ts';

/** Well inside the lease. Progress is saved this often. */
const SLICE_MS = 3000;
const MOST_ATTEMPTS = 5;
const MOST_SPANS = 1000;
const HOUR_MS = 3_600_000;
const GIVE_WAY_MS = 200;

type Progress = Pick<Replay, 'done' | 'findings' | 'error'>;

/** Walks forward through one cluster's history, reading only what changed between one moment and the next. */
class Playhead {
  readonly #ctx: OrgContext;
  readonly #cluster: Cluster;
  readonly #states: StateLoader;
  #state: ClusterState | undefined;
  #regressions: { hour: number; found: Regression[] } | undefined;

  constructor(states: StateLoader, ctx: OrgContext, cluster: Cluster) {
    this.#states = states;
    this.#ctx = ctx;
    this.#cluster = cluster;
  }

  async diagnoseAt(at: number): Promise<ReturnType<typeof diagnose>> {
    const earlier = this.#state && {
      state: this.#state,
      changed: await sourcesChangedIn(this.#ctx, this.#cluster, this.#state.at, at),
    };
    const state = await this.#states.load(this.#ctx, this.#cluster, { at }, earlier);
    this.#state = state;
    return diagnose(await prepared(this.#cluster, state), {
      regressions: await this.#regressionsBefore(at - (at % HOUR_MS)),
    });
  }

  async #regressionsBefore(hour: number): Promise<Regression[]> {
    if (this.#regressions?.hour !== hour) {
      const hours = await readSummaries(this.#ctx, this.#cluster, hour - REGRESSION_HISTORY_MS, hour);
      this.#regressions = { hour, found: findRegressions(hours) };
    }
    return this.#regressions.found;
  }
}

async function replaySlice(
  states: StateLoader,
  ctx: OrgContext,
  cluster: Cluster,
  replay: Replay,
  signal: AbortSignal,
): Promise<Progress> {
  let { done, findings } = replay;
  const failed = (error: string): Progress => ({ done, findings, error });
  if (replay.attempts > MOST_ATTEMPTS) return failed("It failed repeatedly. The worker's log has the cause.");
  const kept = await retainedSince(ctx, cluster);
  const playhead = new Playhead(states, ctx, cluster);
  const endsAt = performance.now() + SLICE_MS;
  for (const at of replay.moments.slice(done)) {
    if (at < kept) return failed('Its range has since passed out of what is kept.');
    const found = (await playhead.diagnoseAt(at)).findings;
    findings = extendSpans(
      findings,
      found.filter(({ rule }) => rule === (replay.rule ?? rule)),
      at,
    );
    done += 1;
    if (findings.length > MOST_SPANS)
      return failed(`It found more than ${MOST_SPANS} things. Name a rule, or a shorter range.`);
    // Live evaluation shares this process, and goes first.
    await sleep((await dueEvaluations(ctx, 1)).length > 0 ? GIVE_WAY_MS : 0);
    if (signal.aborted || performance.now() > endsAt) break;
  }
  return { done, findings, error: null };
}

function endIfTooLarge({ done, findings }: Replay): (error: unknown) => Progress {
  return (error) => {
    if (isTooLarge(error)) return { done, findings, error: error.message };
    throw error;
  };
}

export function replayHandler(services: WorkerServices): Handler {
  return {
    kind: 'replay',
    concurrency: 1,
    due: (limit) => dueReplays(services.db, services.now(), limit),
    async run(id, { signal }) {
      const claim = await claimReplay(services, id);
      if (!claim) return undefined;
      const { ctx, cluster, replay } = claim;
      return saveReplay(
        ctx,
        replay,
        await replaySlice(services.states, ctx, cluster, replay, signal).catch(endIfTooLarge(replay)),
      );
    },
  };
}
