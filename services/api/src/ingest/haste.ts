// How soon a report should be judged. Only the order and timing of the work depend on this, never its result.
import { DEFAULT_GRACE } from '@podpath/engine/replies';
import type { NodeReport, ProbeResult, WireChunk } from '@podpath/snapshot/wire';
import type { Cluster, Haste } from '@podpath/store';

/** In units of the cluster's `confirmSeconds`, which makes it 10 s by default. */
const ECHO_WAIT = 5;

type Told = Pick<NodeReport, 'chunks' | 'changes'>;

function failuresIn({ fact, json }: WireChunk): ProbeResult[] {
  return fact === 'probes' ? (JSON.parse(json) as ProbeResult[]).filter(({ result }) => result === 'fail') : [];
}

/**
 * A node is sent to probe each peer that fails to reach it, so a fault echoes for a minute as more and more nodes
 * confirm it. An echo may wait and share an evaluation. Any other failure is an alarm. The chunks must be valid.
 */
export async function hasteOf(
  { chunks = [], changes = [] }: Told,
  { grace }: Pick<Cluster, 'grace'>,
  knownToFail: () => Promise<readonly string[]>,
): Promise<Haste> {
  const failures = chunks.flatMap(failuresIn);
  if (failures.length === 0) return {};
  const isOnlyProbes = changes.every(({ facts }) => Object.keys(facts).join() === 'probes');
  const peers = isOnlyProbes ? await knownToFail() : [];
  if (!failures.every(({ to }) => to !== undefined && peers.includes(to))) return { isAlarm: true };
  const { confirmSeconds = DEFAULT_GRACE.confirmSeconds } = grace;
  return { mayWaitMs: ECHO_WAIT * Math.min(confirmSeconds, DEFAULT_GRACE.confirmSeconds) * 1000 };
}
