// Sign-in as people meet it: in a real browser and on the command line, against a real provider on another site.
import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { launchBrowser, NEEDS_BROWSER, openTab } from '../dashboard/browser.ts';
import { addCluster, eventually } from '../e2e/support.ts';
import { type Account, CLIENT, type OpenIdProvider, startOpenIdProvider } from '../support/openid-provider.ts';
import { scratchFolder } from '../support/process.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/requirements.ts';
import { launchPodpath, runPodpath, type Service, startService } from '../support/service.ts';

const home = scratchFolder('home');
let service: Service;
let provider: OpenIdProvider;
let receiver: Awaited<ReturnType<typeof startReceiver>>;

beforeAll(async () => {
  [service, receiver] = await Promise.all([startService('embedded'), startReceiver()]);
  // To a browser, another loopback address is another site, so SameSite applies as it would in earnest.
  const host = process.platform === 'linux' ? '127.0.0.2' : undefined;
  provider = await startOpenIdProvider([(await service.call('GET', '/v1/sign-in')).body.redirectUri], host);
  expect((await service.call('PUT', '/v1/sign-in', provider.settings)).status).toBe(200);
  await service.call('POST', '/v1/channels', { name: 'ops', type: 'webhook', url: receiver.url });
  await (await addCluster(service, service.call, 'prod')).push('multicloud', Date.now() - 60_000);
});
afterAll(async () => {
  provider?.close();
  receiver?.close();
  await service?.close();
  rmSync(home, { recursive: true, force: true });
});

describeWith(NEEDS_BROWSER, 'in a browser', () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser(new URL(provider.issuer).hostname);
  });
  afterAll(() => browser?.close());

  async function signInAt(url: string, account: Account) {
    const { page } = await openTab(browser, service.url);
    await page.goto(url);
    await page.getByRole('link', { name: /^Continue with/ }).click();
    await page.getByLabel('Account').fill(account);
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Sign out' }).waitFor();
    return page;
  }

  it("takes a person from an alert's link to its incident with their group's role, until the session ends", async () => {
    const { id, url } = await eventually(() => receiver.messages('/')[0].data.incident);
    const page = await signInAt(url, 'oncall');
    expect(page.url()).toBe(url);
    await page.getByText('oncall@example.com · responder').waitFor();
    expect(await page.evaluate('document.cookie + JSON.stringify([localStorage, sessionStorage])')).not.toContain(
      'pps_',
    );

    await page.getByRole('button', { name: 'Acknowledge' }).click();
    await eventually(async () =>
      expect((await service.call('GET', `/v1/incidents/${id}`)).body.acknowledgedBy).toMatchObject({
        name: 'oncall@example.com',
      }),
    );

    const [session] = (await service.call('GET', '/v1/sessions')).body.data;
    await service.call('DELETE', `/v1/sessions/${session.id}`);
    await page.getByText('Your session has ended').waitFor();
  });

  it('lets an admin accept a finding, find that in the audit log, and sign out', async () => {
    const page = await signInAt('/clusters/prod', 'admin');
    await page.getByRole('button', { name: 'Accept' }).click();
    await page.getByLabel('Reason').fill('These nodes move next week');
    await page.keyboard.press('Enter');
    await page.getByText('owned by admin@example.com').waitFor();
    await page.goto('/setup/audit?actor=admin@example.com');
    await page.getByText('exception.created').waitFor();

    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.getByLabel('API key').waitFor();
    expect((await service.call('GET', '/v1/sessions')).body.data).toEqual([]);
  });
});

it('signs the command line in, for a fleet file and a report, and out again', async () => {
  const env = { PODPATH_URL: service.url, XDG_CONFIG_HOME: home, PODPATH_KEY: '', OPS_URL: receiver.url };
  const podpath = (...args: string[]) => runPodpath(args, { env });
  const login = launchPodpath(['login', '--no-browser'], { env });
  const [url] = await login.waitForOutput(/http:\S+challenge=\S+/);
  await fetch((await provider.signIn(url, 'admin')).headers.get('location'));
  expect([await login.exited, login.output()]).toEqual([
    0,
    expect.stringContaining('Signed in as admin@example.com, admin'),
  ]);
  const saved = join(home, 'podpath/sessions');
  expect(statSync(join(saved, readdirSync(saved)[0])).mode & 0o777).toBe(0o600);

  const file = join(home, 'fleet.yaml');
  const { output: exported } = await podpath('export');
  writeFileSync(file, exported);
  expect(await podpath('apply', '-f', file, '--prune')).toEqual({ code: 0, output: 'No changes.\n' });
  writeFileSync(file, 'clusters:\n  - name: new\n  - name: other\n    lables: {env: prod}\n');
  expect(await podpath('apply', '-f', file, '--prune')).toEqual({
    code: 2,
    output: expect.stringMatching(/line 4: .*"lables"/),
  });
  expect((await podpath('report', '--from', '1h', '--format', 'csv')).output).toMatch(
    /^cluster,.*\nprod,.*endpoint-unreachable \(1\),\n$/,
  );

  expect((await podpath('logout')).output).toBe('Signed out.\n');
  expect((await service.call('GET', '/v1/sessions')).body.data).toEqual([]);
  for (const secret of ['pps_', CLIENT.clientSecret]) expect(service.logs()).not.toContain(secret);
});
