import { PassThrough } from 'node:stream';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { log } from '../support/log.ts';
import { ApiError } from './api.ts';
import { factsOf } from './facts.ts';
import { Mirror } from './mirror.ts';
import { RESOURCES } from './resources.ts';

let stop: AbortController;

beforeEach(() => {
  stop = new AbortController();
  vi.useFakeTimers();
  vi.spyOn(process, 'uptime').mockImplementation(() => Date.now() / 1000);
  vi.spyOn(log, 'warn').mockReturnValue();
});

afterEach(() => {
  stop.abort();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const object = (name: string, more = {}, resourceVersion = '1') => ({
  metadata: { name, resourceVersion, creationTimestamp: new Date().toISOString() },
  ...more,
});

/** An API server that fails in ways that the real one cannot be made to on demand. */
async function follow(
  plural: string,
  objects: object[],
  refuse: (path: string) => Error | undefined = () => undefined,
) {
  const server = { objects, refuse, requests: [] as URLSearchParams[], watch: new PassThrough() };
  const accept = (path: string) => {
    const query = new URLSearchParams(path.split('?')[1]);
    server.requests.push(query);
    const error = server.refuse(path);
    if (error) throw error;
    return query;
  };
  const api = {
    get: async (path: string) => {
      const query = accept(path);
      const from = Number(query.get('continue'));
      const to = from + Number(query.get('limit'));
      const metadata = { resourceVersion: '10', continue: to < server.objects.length ? `${to}` : undefined };
      return { metadata, items: server.objects.slice(from, to) };
    },
    open: async (path: string) => {
      accept(path);
      server.watch = new PassThrough();
      return server.watch;
    },
  };
  const resource = RESOURCES.find(({ paths }) => paths[0].endsWith(plural));
  const mirror = new Mirror(api, resource);
  const onChange = vi.fn();
  await mirror.load();
  void mirror.follow(stop.signal, onChange);
  await pass(0);
  const fact = () => factsOf([mirror], [resource.fact], Date.now())[resource.fact];
  const names = () => fact().map(({ name, pod }) => name ?? pod);
  const emit = (type: string, object: object) => {
    server.watch.write(`${JSON.stringify({ type, object })}\n`);
    return pass(2);
  };
  return { server, onChange, fact, names, emit };
}

describe('a mirror', () => {
  it('pages its list', async () => {
    const { server, names } = await follow(
      'nodes',
      Array.from({ length: 600 }, (_, index) => object(`n${index}`)),
    );
    expect(names()).toHaveLength(600);
    expect(server.requests.filter((query) => query.has('limit'))).toHaveLength(3);
  });

  it('follows changes, and ignores heartbeats', async () => {
    const { names, emit, onChange } = await follow('nodes', [object('a')]);
    await emit('MODIFIED', object('a', { status: { images: ['new'] } }));
    expect(onChange).not.toHaveBeenCalled();
    await emit('ADDED', object('b'));
    await emit('DELETED', object('a'));
    expect(names()).toEqual(['b']);
  });

  it.each([
    ['ends', (watch) => watch.end()],
    ['breaks', (watch) => watch.destroy(new Error('reset'))],
    ['is cut in a line', (watch) => watch.end('{"type":"ADD')],
  ])('resumes at the last bookmark when a watch %s', async (_, interrupt) => {
    const { server, emit } = await follow('nodes', []);
    await emit('BOOKMARK', object('', {}, '42'));
    interrupt(server.watch);
    await pass(2);
    expect(server.requests.map((query) => query.get('resourceVersion'))).toEqual([null, '10', '42']);
  });

  it.each([410, 500])('lists again after an error %i in a watch', async (code) => {
    const { server, names, emit } = await follow('nodes', [object('a')]);
    server.objects = [object('b')];
    await emit('ERROR', { code, message: 'no' });
    expect(names()).toEqual(['b']);
  });

  it('watches again after a 429, once Retry-After has passed, and does not list', async () => {
    const { server } = await follow('nodes', [object('a')]);
    server.refuse = () => new ApiError(429, 'too many requests', 20_000);
    server.watch.end();
    await pass(2);
    server.refuse = () => undefined;
    await pass(18);
    expect(server.requests).toHaveLength(3);
    await pass(4);
    expect(server.requests.map((query) => query.get('resourceVersion'))).toEqual([null, '10', '10', '10']);
  });

  it('waits for Retry-After when its first list is refused, though never for over a minute', async () => {
    const { server, names } = await follow('nodes', [object('a')], () => new ApiError(429, 'busy', 3_600_000));
    server.refuse = () => undefined;
    await pass(59);
    expect(server.requests).toHaveLength(1);
    await pass(2);
    expect(names()).toEqual(['a']);
  });

  it("reads Calico's IPAM settings by their v3 name, and does without them under an older ClusterRole", async () => {
    const onlyV3 = (status?: number) => (path: string) => {
      if (!path.startsWith('/apis/projectcalico.org/v3/ipamconfigurations?')) return new ApiError(404, 'not found');
      return status ? new ApiError(status, 'no') : undefined;
    };
    expect((await follow('ipamconfigs', [object('default')], onlyV3())).names()).toEqual(['default']);
    expect((await follow('ipamconfigs', [object('default')], onlyV3(403))).fact()).toEqual([]);
  });

  it('keeps its items through a short outage, disowns them in a long one, and recovers', async () => {
    const { server, fact, names } = await follow('nodes', [object('a')]);
    server.refuse = () => new Error('unreachable');
    server.watch.end();
    await pass(120);
    expect(names()).toEqual(['a']);
    await pass(240);
    expect(fact()).toEqual({ notCollected: 'the Kubernetes API cannot be reached' });
    server.refuse = () => undefined;
    await pass(16);
    expect(names()).toEqual(['a']);
  });

  it('reports a refused list until it is allowed', async () => {
    const { server, fact, names } = await follow('nodes', [object('a')], () => new ApiError(403, 'forbidden'));
    expect(fact()).toEqual({ notCollected: 'the Kubernetes API answered 403: forbidden' });
    server.refuse = () => undefined;
    await pass(61);
    expect(names()).toEqual(['a']);
  });

  it('polls where only watch is refused', async () => {
    const { server, names } = await follow('nodes', [], (path) =>
      path.includes('watch') ? new ApiError(403, 'no') : undefined,
    );
    await pass(600);
    server.objects = [object('a')];
    await pass(61);
    expect(names()).toEqual(['a']);
  });

  it("finds a CRD that is installed later, in either of Calico's groups", async () => {
    const { server, names } = await follow('ippools', [object('pool')], () => new ApiError(404, 'not found'));
    expect(names()).toEqual([]);
    server.refuse = (path) => (path.includes('/crd.') ? new ApiError(404, 'not found') : undefined);
    await pass(61);
    expect(names()).toEqual(['pool']);
  });

  it("shows an application's pod only once it is stuck", async () => {
    const pending = { spec: { nodeName: 'a' }, status: { phase: 'Pending' } };
    const { names } = await follow('pods', [
      object('web', pending),
      object('db'),
      object('coredns-1', { spec: { containers: [{}] } }),
    ]);
    expect(names()).toEqual(['coredns-1']);
    await pass(21);
    expect(names()).toEqual(['coredns-1', 'web']);
  });

  it('shows one sandbox event for a pod, while it is recent', async () => {
    const event = { reason: 'FailedCreatePodSandBox', involvedObject: { name: 'web' }, message: 'no address' };
    const { names } = await follow('events', [object('1', event), object('2', event)]);
    expect(names()).toEqual(['web']);
    await pass(601);
    expect(names()).toEqual([]);
  });
});
