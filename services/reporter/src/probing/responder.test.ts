import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';
import fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { runJob } from './job.ts';
import { MAX_LINE_BYTES, openReply, openRequest, type ProbeRequest, sealReply, sealRequest } from './message.ts';
import { startResponder } from './responder.ts';
import { runTrain } from './train.ts';

const key = 'the-key';
const address = '127.0.0.1';

async function freePort(): Promise<number> {
  const server = createServer().listen(0, address);
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  await once(server.close(), 'close');
  return port;
}

describe('a responder', () => {
  let port: number;
  let stop: () => void;
  let heard: ProbeRequest[];
  const options = () => ({
    port,
    portSetting: 'PORT',
    identity: () => ({ node: 'b', key }),
    onProbe: (request) => heard.push(request),
  });
  const passes = async (target: object, identity = { node: 'a', key }) => {
    const job = { target: { kind: 'pod' as const, to: 'b', address, port, ...target }, attempts: 3, expectPass: true };
    return (await runJob({ ...job, failing: true }, identity)).passed;
  };

  beforeEach(async () => {
    port = await freePort();
    heard = [];
    stop = await startResponder(options());
  });
  afterEach(() => stop());

  it.each(['pod', 'pod-udp', 'pod-large', 'host'])('answers %s, and tells whom it heard', async (kind) => {
    expect(await passes({ kind, bytes: kind === 'pod-large' ? 8000 : undefined })).toBe(true);
    expect(heard[0]).toMatchObject({ kind, from: 'a', address, failing: true });
  });

  it.each(['pod', 'pod-udp'])("ignores another cluster's %s", async (kind) => {
    expect(await passes({ kind }, { node: 'a', key: 'another' })).toBe(false);
    expect(heard).toEqual([]);
  });

  it('does not pass for the node that was meant', async () => {
    expect(await passes({ kind: 'host', to: 'c' })).toBe(false);
    expect(heard).toEqual([]);
  });

  it('is not needed for a host to count as reached', async () => {
    const closed = await freePort();
    expect(await passes({ kind: 'host', port: closed })).toBe(true);
    expect(await passes({ kind: 'pod', port: closed })).toBe(false);
  });

  it.each(['pod-udp', 'host'] as const)('counts a train of %s, and passes on only its doubt', async (kind) => {
    const counts = await runTrain(
      { target: { kind, to: 'b', address, port }, tries: 12, doubt: true },
      { node: 'a', key },
    );
    expect(counts).toMatchObject({ answered: 12, sent: 10, lost: 0, lostOutbound: 0, peerLateMs: 0 });
    expect(heard).toMatchObject([{ from: 'a', doubt: true }]);
  });

  it.runIf(process.platform === 'linux')('has its peers count nothing while its own socket overflows', async () => {
    const flood = createSocket('udp4');
    await once(flood.bind(0, address), 'listening');
    await Promise.all(
      Array.from({ length: 1000 }, () => new Promise((sent) => flood.send(Buffer.alloc(60_000), port, address, sent))),
    );
    flood.close();
    const counts = await runTrain(
      { target: { kind: 'pod-udp', to: 'b', address, port }, tries: 12 },
      { node: 'a', key },
    );
    expect(counts).toMatchObject({ answered: expect.toSatisfy((answered) => answered > 2), sent: 0 });
  });

  it('names the setting when its port is taken', async () => {
    await expect(startResponder(options())).rejects.toThrow(/EADDRINUSE.*set PORT/);
  });
});

describe('a burst', () => {
  it.each([
    { expectPass: true, answered: [60], passed: true },
    { expectPass: true, answered: [], passed: false },
    { expectPass: false, answered: [1, 30], passed: false },
    { expectPass: false, answered: [1, 20, 60], passed: true },
  ])('takes one answer to keep a path passing, and three to mend it: %j', async ({ expectPass, answered, passed }) => {
    let count = 0;
    const peer = createSocket('udp4', (packet, sender) => {
      const reply = sealReply(key, { nonce: openRequest(key, packet)?.nonce ?? '', node: 'b' });
      if (answered.includes(++count)) peer.send(reply, sender.port, sender.address);
    });
    await once(peer.bind(0, address), 'listening');
    const target = { kind: 'pod-udp' as const, to: 'b', address, port: peer.address().port };
    const outcome = await runJob({ target, attempts: 60, expectPass, rttMs: 1 }, { node: 'a', key });
    peer.close();
    expect(outcome.passed).toBe(passed);
  });
});

it('does not count an answer as lost for coming more than a second late', async () => {
  let count = 0;
  const peer = createSocket('udp4', (packet, sender) => {
    const reply = sealReply(key, { nonce: openRequest(key, packet)?.nonce ?? '', node: 'b' });
    setTimeout(() => peer.send(reply, sender.port, sender.address), ++count === 2 ? 1200 : 0);
  });
  await once(peer.bind(0, address), 'listening');
  const target = { kind: 'pod-udp' as const, to: 'b', address, port: peer.address().port };
  const counts = await runTrain({ target, tries: 40 }, { node: 'a', key });
  peer.close();
  expect(counts).toMatchObject({ sent: 38, lost: 0 });
});

describe('messages', () => {
  const request: ProbeRequest = { nonce: 'n'.repeat(13), kind: 'pod', from: 'a', address };

  it('never make a reply larger than its request, even with the longest names', () => {
    const name = 'x'.repeat(253);
    expect(
      sealReply(key, { nonce: request.nonce, node: name, seen: 240, lateMs: 99_999, full: true }).length,
    ).toBeLessThanOrEqual(sealRequest(key, request).length);
    const longest = {
      ...request,
      from: name,
      to: name,
      address: 'f'.repeat(45),
      failing: true,
      wake: true,
      doubt: true,
      train: request.nonce,
    } as const;
    expect(sealRequest(key, longest).length).toBeLessThanOrEqual(MAX_LINE_BYTES);
  });

  it('cannot be turned round', () => {
    expect(openRequest(key, sealReply(key, { nonce: 'n', node: 'b' }))).toBeUndefined();
    expect(openReply(key, sealRequest(key, request))).toBeUndefined();
  });

  it('are not made by any other bytes', () => {
    fc.assert(
      fc.property(fc.uint8Array({ size: 'medium' }), (bytes) => openRequest(key, Buffer.from(bytes)) === undefined),
    );
  });
});
