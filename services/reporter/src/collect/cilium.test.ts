// The replies in `testing/cilium-api` are those of a real Cilium 1.16.2.
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { readCiliumSocket } from '../settings.ts';
import { CiliumAgent } from './cilium.ts';

const reply = (name) =>
  JSON.parse(readFileSync(new URL(`../testing/cilium-api/${name}.json`, import.meta.url), 'utf8'));
const ROUTES = ['10.244.0.0/24', '10.244.1.0/24', '10.244.2.0/24', '10.244.2.223/32'].map((destination) => ({
  destination,
  device: 'cilium_host',
}));
const PEERS = [
  { prefix: '10.244.0.0/24', endpoint: '192.168.60.13' },
  { prefix: '10.244.1.0/24', endpoint: '192.168.60.12' },
];
const row = (key, endpoint) => ({ key, value: `identity=7000 encryptkey=0 tunnelendpoint=${endpoint}, flags=<none>` });
const sorted = (entries) => entries.toSorted((a, b) => a.prefix.localeCompare(b.prefix));

async function standIn() {
  const folder = mkdtempSync(join(tmpdir(), 'podpath-agent-'));
  const socket = join(folder, 'agent.sock');
  const replies = {
    '/v1/healthz': reply('healthz'),
    '/v1/metrics/': reply('metrics'),
    '/v1/map/cilium_ipcache': reply('map-cilium_ipcache'),
  };
  const asked = new Set();
  const server = createServer(({ method, url }, response) => {
    asked.add(`${method} ${url}`);
    response.writeHead(replies[url] ? 200 : 404).end(JSON.stringify(replies[url]));
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  return { agent: new CiliumAgent(socket), replies, asked, folder, map: replies['/v1/map/cilium_ipcache'] };
}

it('reads the status, the ipcache and the drops, and only ever reads', async () => {
  const { agent, asked } = await standIn();
  const { agentStatus, ipcache } = await agent.collect(ROUTES);
  expect(agentStatus).toEqual([{ problems: [], hostRouting: 'legacy', masquerading: 'iptables' }]);
  expect(sorted(ipcache)).toEqual(PEERS);
  expect(agent.drops).toHaveLength(5);
  expect(agent.drops[0]).toEqual({ reason: 'Policy denied', direction: 'egress', packets: 1788 });
  expect([...asked].sort()).toEqual([
    'GET /v1/healthz',
    'GET /v1/map/cilium_ipcache',
    'GET /v1/map/cilium_ipcache_v2',
    'GET /v1/metrics/',
  ]);
});

it('gives the same facts while pods come and go and counters grow', async () => {
  const { agent, replies, map } = await standIn();
  const before = await agent.collect(ROUTES, 0);
  map.cache = [...map.cache.slice(0, -3), row('10.244.0.201/32', '192.168.60.13'), row('10.244.2.9/32', '0.0.0.0')];
  replies['/v1/healthz'].ipam.status = 'IPv4: 6/254 allocated from 10.244.2.0/24, ';
  replies['/v1/metrics/'].find(({ value }) => value === 1788).value += 12;
  expect(await agent.collect(ROUTES, 60_000)).toEqual(before);
  expect(agent.drops.map(({ recent }) => recent)).toEqual([12, 0, 0, 0, 0]);
  await agent.collect(ROUTES, 180_000);
  expect(agent.drops[0]).toMatchObject({ packets: 1800, recent: 0 });
});

it('keeps an entry that leads elsewhere than the rest of its range', async () => {
  const { agent, map } = await standIn();
  map.cache.push(row('10.244.0.201/32', '192.168.60.99'));
  const { ipcache } = await agent.collect(ROUTES);
  expect(sorted(ipcache)).toEqual([
    PEERS[0],
    { prefix: '10.244.0.201/32', identity: 7000, endpoint: '192.168.60.99' },
    PEERS[1],
  ]);
});

it('loses one fact, and says why, when a reply is missing, wrong or too large', async () => {
  const { agent, replies, folder } = await standIn();
  replies['/v1/healthz'] = { cilium: 'x'.repeat(17 * 1024 * 1024) };
  replies['/v1/metrics/'] = ['text'];
  expect(await agent.collect(ROUTES)).toMatchObject({
    agentStatus: { notCollected: expect.stringContaining('larger than 16 MiB') },
    ipcache: { length: 2 },
  });
  expect(agent.drops).toBeUndefined();
  const { ipcache } = await new CiliumAgent(join(folder, 'absent.sock')).collect(ROUTES);
  expect(ipcache).toEqual({ notCollected: expect.stringMatching(/absent\.sock \(ENOENT\)/) });
});

it('is off unless a socket is named', () => {
  expect(readCiliumSocket({})).toBeUndefined();
  expect(() => readCiliumSocket({ PODPATH_CILIUM_SOCKET: 'true' })).toThrow('must be an absolute path');
});
