// One service and one browser for a whole file, and a fresh organisation and tab for each case.
import type { Browser, BrowserContextOptions } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { captureFolder, sendCapture } from '../support/captures.ts';
import { startReceiver } from '../support/receiver.ts';
import { clientOf, type Mode, OPERATOR_KEY, runPodpath, type Service, startService } from '../support/service.ts';
import { launchBrowser, openTab, PATIENTLY } from './browser.ts';

export function shareBrowser(mode: Mode) {
  let service: Service;
  let browser: Browser;
  beforeAll(async () => {
    [service, browser] = await Promise.all([
      startService(mode, { env: { PODPATH_KEY_RATE: '1000' } }),
      launchBrowser(),
    ]);
  });
  afterAll(() => Promise.all([browser?.close(), service?.close()]));

  async function tabFor(key: string, options?: BrowserContextOptions) {
    const storageState = {
      cookies: [],
      origins: [{ origin: service.url, localStorage: [{ name: 'podpath.key', value: key }] }],
    };
    const { page, faults } = await openTab(browser, service.url, { storageState, ...options });
    onTestFinished(async () => {
      await page.context().close();
      expect(faults).toEqual([]);
    });
    return {
      page,
      faults,
      button: (name: string) => page.getByRole('button', { name, exact: true }),
      sees: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    };
  }

  return async function newScene(options?: BrowserContextOptions) {
    const { key } = (await clientOf(service.url, OPERATOR_KEY)('POST', '/v1/orgs', { name: 'test' })).body;
    const call = clientOf(service.url, key);
    const list = async (path: string) => (await call('GET', path)).body.data;

    async function addCluster(name: string, labels = {}) {
      const { token } = (await call('POST', '/v1/clusters', { name, labels })).body;
      const report = clientOf(service.url, token);
      /** A capture's name or folder. Returns the cluster's newest incident once it has been judged. */
      async function push(capture: string, at?: number) {
        await sendCapture(report, capture.includes('/') ? capture : captureFolder(capture), at);
        const isPending = async () => (await call('GET', `/v1/clusters/${name}/health`)).body.pending;
        await expect.poll(isPending, PATIENTLY).toBe(false);
        return (await list(`/v1/incidents?cluster=${name}`))[0];
      }
      return { push, report };
    }

    async function addChannel(name: string) {
      const receiver = await startReceiver();
      onTestFinished(() => void receiver.close());
      await call('POST', '/v1/channels', { name, type: 'webhook', url: `${receiver.url}/hook` });
      return receiver;
    }

    const cli = (...args: string[]) => runPodpath(args, { env: { PODPATH_URL: service.url, PODPATH_KEY: key } });
    return { ...(await tabFor(key, options)), service, call, list, cli, addCluster, addChannel, tabFor };
  };
}
