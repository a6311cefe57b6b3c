// How soon a report should be judged. Only the order and timing of the work depend on this, never its result.
import { DEFAULT_GRACE } from '@podpath/engine/replies';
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
  /** Undefined while the cluster has a failure to confirm. */
  settledFailures(): Promise<readonly string[] | undefined>;
}

/**
 * A node is sent to probe each peer that fails to reach it, so a fault echoes for a minute as more and more nodes
 * confirm it. An echo may wait and share an evaluation. Any other failure is an alarm. Under overload all else waits
 * too, which leaves the cores to the API until it has told every node to slow down. The chunks must be valid.
 */
export async function hasteOf(
  { chunks = [], changes = [] }: Told,
  { grace }: Pick<Cluster, 'grace'>,
  { isOverloaded, settledFailures }: Circumstances,
): Promise<Haste> {
  const failures = chunks.flatMap(failuresIn);
  if (failures.length === 0 && !isOverloaded) return {};
  const settled = await settledFailures();
  const isOnlyProbes = changes.every(({ facts }) => Object.keys(facts).join() === 'probes');
  const isEcho = ({ to }: ProbeResult): boolean => isOnlyProbes && to !== undefined && (settled?.includes(to) ?? false);
  if (!failures.every(isEcho)) return { isAlarm: true };
  if (!settled) return {};
  const { confirmSeconds = DEFAULT_GRACE.confirmSeconds } = grace;
  const unitMs = Math.min(confirmSeconds, DEFAULT_GRACE.confirmSeconds) * 1000;
  return { mayWaitMs: unitMs * (isOverloaded ? WAITS.underOverload : WAITS.echo) };
}
