// How soon a report should be judged. Only the order and timing of the work depend on this, never its result.
import { DEFAULT_GRACE, isKnownToFail, type Roster } from '@podpath/engine/replies';
import type { NodeReport, ProbeResult, WireChunk } from '@podpath/snapshot/wire';
import type { Cluster, Haste } from '@podpath/store';

/** In units of the cluster's `confirmSeconds`, which makes them 10 s and 30 s by default. */
const WAITS = { echo: 5, underOverload: 15 };

type Told = Pick<NodeReport, 'chunks' | 'changes'>;

function failuresIn({ fact, json }: WireChunk): ProbeResult[] {
  return fact === 'probes' ? (JSON.parse(json) as ProbeResult[]).filter(({ result }) => result === 'fail') : [];
}

interface Circumstances {
  /** Absent on Lambda. No worker sweeps there, so a report that waited would wait for the schedule. */
  load?: { isOverloaded: boolean };
  source: string;
  settledRoster(): Promise<Roster | undefined>;
}

/**
 * A fault echoes, as more and more nodes are sent to probe the broken one or come to it in their rotation. An echo may
 * wait and share an evaluation. Any other failure is an alarm. Under overload all else waits too, which leaves the
 * cores to the API until it has told every node to slow down. The chunks must be valid.
 */
export async function hasteOf(
  { chunks = [], changes = [] }: Told,
  { grace }: Pick<Cluster, 'grace'>,
  { load, source, settledRoster }: Circumstances,
): Promise<Haste> {
  const failures = chunks.flatMap(failuresIn);
  // A large report leaves out the chunks that the service has, so its results may be failures that were seen before.
  const hidesResults = changes.some(({ facts }) => facts.probes) && !chunks.some(({ fact }) => fact === 'probes');
  if (failures.length === 0 && (!load?.isOverloaded || hidesResults)) return {};
  const roster = load && (await settledRoster());
  const isOnlyProbes = changes.every(({ facts }) => Object.keys(facts).join() === 'probes');
  const isEcho = (failure: ProbeResult): boolean =>
    isOnlyProbes && roster !== undefined && isKnownToFail(roster, source, failure);
  if (!failures.every(isEcho)) return { isAlarm: true };
  if (!roster) return {};
  const { confirmSeconds = DEFAULT_GRACE.confirmSeconds } = grace;
  const unitMs = Math.min(confirmSeconds, DEFAULT_GRACE.confirmSeconds) * 1000;
  return { mayWaitMs: unitMs * (load?.isOverloaded ? WAITS.underOverload : WAITS.echo) };
}
