// What the tests of `POST /v1/reports` share.
import { entriesOf } from '@podpath/snapshot/wire';
import { chunks, factHistory, getCluster } from '@podpath/store';
import { afterAll, expect } from 'vitest';
import { openTestApi } from './index.ts';
import { TestReporter } from './reporter.ts';

export const iso = (time: number) => new Date(time).toISOString();
export const kernel = (version) => ({ host: [{ os: 'linux', kernel: String(version) }] });
export const resolver = (name) => ({ resolver: [{ nameservers: [], search: [String(name)] }] });

/** An API for one test file, which closes with it. */
export async function openReportsApi(env?: Record<string, string>) {
  const api = await openTestApi(env);
  afterAll(api.close);
  const { clock } = api;

  async function newCluster() {
    const org = await api.newOrg();
    const { token } = (await org.call('POST', '/v1/clusters', { name: 'prod' })).body;
    const cluster = await getCluster(org.ctx, 'prod');
    const state = (at?: number) => api.services.states.load(org.ctx, cluster, { at });
    const send = (report) => api.as(token)('POST', '/v1/reports', report);
    return {
      ...org,
      cluster,
      state,
      send,
      sendRaw: (body, headers) =>
        api.app.request('/v1/reports', {
          method: 'POST',
          body,
          headers: { authorization: `Bearer ${token}`, ...headers },
        }),
      kernelAt: async (at?: number) => entriesOf((await state(at)).nodes.get('a')?.facts.host)?.[0].kernel,
      /** Whether an accepted report called for an evaluation. */
      async wakes(report) {
        const before = api.wakeUps.length;
        expect((await send(report)).body).toHaveProperty('nextReportSeconds');
        return api.wakeUps.length > before;
      },
    };
  }

  return {
    clock,
    newCluster,
    reporterFor: (node?: string, skew = 0) => new TestReporter(node, () => clock.now + skew),
    countRows: () => Promise.all([chunks, factHistory].map((table) => api.services.db.$count(table))),
  };
}
