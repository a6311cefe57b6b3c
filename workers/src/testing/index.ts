import { openTestApi, TestReporter } from '@podpath/api/testing';
import { CAPTURES_FOLDER } from '@podpath/engine/testing';
import type { Handler } from '@podpath/queue';
import { captureToReports, readCapture } from '@podpath/snapshot/capture';
import { evaluateHandler } from '../evaluate/handler.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const iso = (time: number) => new Date(time).toISOString();

/** The API and the workers in this process, on a clock that the test moves. Open one for a test file. */
export async function openTestService(env?: Record<string, string>) {
  const api = await openTestApi(env);
  const { clock, services } = api;
  const evaluator = evaluateHandler(services);
  const job = { signal: new AbortController().signal, wake: services.waker.wake };

  /** Runs a handler for one key until that is no longer due. */
  async function work(handler: Handler, key: string) {
    while (((await handler.run(key, job)) ?? Number.POSITIVE_INFINITY) <= clock.now);
  }

  async function newCluster(name = 'prod', org?: Awaited<ReturnType<typeof api.newOrg>>) {
    const { call, ctx } = org ?? (await api.newOrg());
    const { id, token } = (await call('POST', '/v1/clusters', { name })).body;
    const send = (report: unknown) => api.as(token)('POST', '/v1/reports', report);
    const evaluate = () => work(evaluator, id);
    return {
      id,
      ctx,
      call,
      send,
      evaluate,
      reporter: (node?: string) => new TestReporter(node, () => clock.now),
      get: async (path: string) => (await call('GET', `/v1/clusters/${name}/${path}`)).body,
      incidents: async () => (await call('GET', `/v1/incidents?cluster=${name}`)).body.data,
      async push(capture: string, at: number) {
        for (const report of captureToReports(readCapture(`${CAPTURES_FOLDER}/${capture}`), at)) {
          const { status, body } = await send({ ...report, clusterUid: undefined });
          if (status !== 200) throw new Error(body.detail);
        }
        await evaluate();
      },
    };
  }

  return { ...api, job, work, newCluster };
}
