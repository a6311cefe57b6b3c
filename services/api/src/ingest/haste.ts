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
  isOverloaded: boolean;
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
  { isOverloaded, source, settledRoster }: Circumstances,
): Promise<Haste> {
  const failures = chunks.flatMap(failuresIn);
  if (failures.length === 0 && !isOverloaded) return {};
  const roster = await settledRoster();
  const isOnlyProbes = changes.every(({ facts }) => Object.keys(facts).join() === 'probes');
  const isEcho = ({ to }: ProbeResult): boolean =>
    isOnlyProbes && to !== undefined && roster !== undefined && isKnownToFail(roster, source, to);
  if (!failures.every(isEcho)) return { isAlarm: true };
  if (!roster) return {};
  const { confirmSeconds = DEFAULT_GRACE.confirmSeconds } = grace;
  const unitMs = Math.min(confirmSeconds, DEFAULT_GRACE.confirmSeconds) * 1000;
  return { mayWaitMs: unitMs * (isOverloaded ? WAITS.underOverload : WAITS.echo) };
}
