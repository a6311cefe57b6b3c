import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { FileChannel } from './files.ts';
import { connectToSocket, listenOnSocket } from './socket.ts';

const KINDS = {
  socket: { node: listenOnSocket, probe: connectToSocket },
  files: {
    node: (runDir, events) => new FileChannel(runDir, 'node', events),
    probe: (runDir, events) => new FileChannel(runDir, 'probe', events),
  },
};

describe.each(Object.entries(KINDS))('the channel of %s', (_, kind) => {
  it('carries messages in order, and reopens after either end restarts or gives up', async () => {
    const runDir = mkdtempSync(join(tmpdir(), 'podpath-'));
    onTestFinished(() => rmSync(runDir, { recursive: true }));
    const start = async (end: 'node' | 'probe') => {
      const seen: unknown[] = [];
      const events = {
        onOpen: () => seen.push('open'),
        onClose: () => seen.push('close'),
        onMessage: ({ id }) => seen.push(id),
      };
      const channel = await kind[end](runDir, events);
      onTestFinished(() => channel.stop());
      const sees = (...expected) => expect.poll(() => seen, { timeout: 30_000 }).toEqual(expected);
      return { channel, sees };
    };

    const [probe, node] = [await start('probe'), await start('node')];
    await node.sees('open');
    for (const id of [1, 2, 3]) node.channel.send({ type: 'look', id });
    await probe.sees('open', 1, 2, 3);
    node.channel.reset();
    await probe.sees('open', 1, 2, 3, 'close', 'open');
    await node.sees('open', 'close', 'open');

    probe.channel.stop();
    await node.sees('open', 'close', 'open', 'close');
    const next = await start('probe');
    await next.sees('open');
    next.channel.send({ type: 'outcomes', id: 4, outcomes: [] });
    await node.sees('open', 'close', 'open', 'close', 'open', 4);
  });
});
