import { createRuntime, readSettings } from '@podpath/runtime';
import { createOrg, StateLoader, systemContext } from '@podpath/store';
import { openTestStore } from '@podpath/store/testing';
import { createApp } from '../app.ts';

export { TestReporter } from './reporter.ts';

export const OPERATOR_KEY = 'operator-key-for-the-tests';

/** The API in this process, on a store in memory and a clock that the test moves. Open one for a test file. */
export async function openTestApi(env: Record<string, string> = {}) {
  const store = await openTestStore();
  const settings = readSettings({
    PODPATH_LOG_LEVEL: 'error',
    PODPATH_OPERATOR_KEY: OPERATOR_KEY,
    PODPATH_ENCRYPTION_KEYS: 'encryption-key-for-the-tests',
    PODPATH_SLACK_API_URL: 'http://127.0.0.1:9',
    PODPATH_PAGERDUTY_URL: 'http://127.0.0.1:9',
    ...env,
  });
  const clock = { now: Date.now() };
  const wakeUps: string[] = [];
  const waker = { wake: (kind: string, key: string) => void wakeUps.push(`${kind} ${key}`) };
  const services = {
    ...createRuntime(settings),
    now: () => clock.now,
    db: store.db,
    states: new StateLoader(settings),
    waker,
  };
  const app = createApp(services);

  /** A caller with this key or token: `await call('POST', '/v1/keys', {…})` gives `{status, headers, body}`. */
  const as = (secret?: string) => async (method: string, path: string, body?: unknown) => {
    const headers = secret === undefined ? undefined : { authorization: `Bearer ${secret}` };
    const response = await app.request(path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  };

  async function newOrg() {
    const { org, key } = await createOrg(services, 'test');
    return { id: org.id, key, call: as(key), ctx: systemContext(services, org.id) };
  }

  return { app, services, clock, wakeUps, as, newOrg, close: () => store.close() };
}

export type TestApi = Awaited<ReturnType<typeof openTestApi>>;
