import { describe, expect, it } from 'vitest';
import { chunkEntries, chunkFacts, chunkHash, manifestDigest, toManifest } from './chunks.ts';

const subnet = (index) => `10.${index >> 8}.${index & 255}.0`;
const peerRoute = (index) => ({ destination: `${subnet(index)}/24`, gateway: subnet(index), device: 'flannel.1' });

function routesOf(node, nodes) {
  const peers = Array.from({ length: nodes }, (_, index) => index).filter((index) => index !== node);
  return [{ destination: `${subnet(node)}/24`, device: 'cni0' }, ...peers.map(peerRoute)];
}

const hashesOf = (routes) => chunkEntries('routes', routes).map((chunk) => chunk.hash);
const added = (before, after) => after.filter((hash) => !before.includes(hash));

describe('chunks of a peer table', () => {
  it('hold every entry once', () => {
    const routes = routesOf(0, 1000);
    const entries = chunkEntries('routes', routes).flatMap((chunk) => chunk.entries);
    expect(entries).toHaveLength(routes.length);
    expect(new Set(entries)).toEqual(new Set(routes));
  });

  it("are shared between nodes, but for their own entries and the buckets of each other's", () => {
    const [first, second] = [hashesOf(routesOf(0, 1000)), hashesOf(routesOf(1, 1000))];
    expect(first.length).toBeGreaterThan(30);
    expect(added(first, second).length).toBeLessThanOrEqual(3);
  });

  it('change in one place when a node joins', () => {
    expect(added(hashesOf(routesOf(0, 1000)), hashesOf(routesOf(0, 1001)))).toHaveLength(1);
  });

  it("do not depend on the kernel's order", () => {
    expect(hashesOf(routesOf(0, 200).reverse())).toEqual(hashesOf(routesOf(0, 200)));
  });
});

describe('a manifest', () => {
  it('tells an empty fact from one that was not collected', () => {
    const chunks = new Map();
    const facts = chunkFacts({ routes: [peerRoute(1)], fdb: [], ipvs: { notCollected: 'no ipvsadm' } });
    const manifest = toManifest(facts, chunks);
    expect(manifest).toEqual({ routes: [...chunks.keys()], fdb: [], ipvs: { notCollected: 'no ipvsadm' } });
    expect([...chunks.values()].map(chunkHash)).toEqual(manifest.routes);
  });

  it('has a digest that follows its content and not its order', () => {
    expect(manifestDigest({ a: ['x'], b: [] })).toBe(manifestDigest({ b: [], a: ['x'] }));
    expect(manifestDigest({ a: [] })).not.toBe(manifestDigest({ a: { notCollected: '' } }));
  });

  it('cannot pass one fact off as another', () => {
    expect(chunkHash({ fact: 'routes', json: '[]' })).not.toBe(chunkHash({ fact: 'fdb', json: '[]' }));
  });
});
