import { readIfPossible } from '../collect/host-files.ts';
import { sum } from '../support/statistics.ts';
import { monotonic, SECOND } from '../support/time.ts';

const READ_EVERY_MS = 250;
/** Longer than a train, so that one which had begun before the overflow hears of it. */
const REMEMBER_MS = 3 * SECOND;

/** Of `/proc/net/udp` or `udp6`: the datagrams that the sockets on this port had no room for. */
export function dropsAt(port: number, table: string): number {
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const rows = table.split('\n').map((line) => line.trim().split(/\s+/));
  return sum(rows, (row) => (row[1]?.endsWith(suffix) ? Number(row.at(-1)) : 0));
}

/**
 * Returns how to ask whether a responder's socket has lately overflowed. It does while the responder waits for a CPU, and
 * its peers must not take those datagrams for the network's loss.
 */
export function watchOverflow(type: 'udp4' | 'udp6', port: number): () => boolean {
  let [drops, readAt, grewAt] = [0, -Infinity, -Infinity];
  return () => {
    const now = monotonic();
    if (now - readAt > READ_EVERY_MS) {
      const latest = dropsAt(port, readIfPossible(type === 'udp4' ? '/proc/net/udp' : '/proc/net/udp6') ?? '');
      if (latest > drops) grewAt = now;
      [drops, readAt] = [latest, now];
    }
    return now - grewAt < REMEMBER_MS;
  };
}
