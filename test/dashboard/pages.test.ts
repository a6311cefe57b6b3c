// Every page, over the demo's fleet. With SCREENSHOTS set to a folder, each is also saved there to be looked at.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { type Running, scratchFolder } from '../support/process.ts';
import { describeWith, FULL } from '../support/requirements.ts';
import { type Call, clientOf, launchPodpath } from '../support/service.ts';
import { DESKTOP, launchBrowser, NEEDS_BROWSER, openTab, PATIENTLY, PHONE, seriousFaults, signIn } from './browser.ts';
import { addLargeCluster, addMeasuredCluster } from './clusters.ts';

const { SCREENSHOTS } = process.env;
const LOOKS = [
  { width: 'desktop', viewport: DESKTOP, theme: 'light' },
  { width: 'phone', viewport: PHONE, theme: 'dark' },
  { width: 'desktop', viewport: DESKTOP, theme: 'dark' },
  { width: 'phone', viewport: PHONE, theme: 'light' },
].slice(0, FULL || SCREENSHOTS ? 4 : 2);

/** Each with a text that shows once it has loaded. */
const PAGES = [
  ['fleet', '/', 'windows-masquerade-off'],
  ['cluster', '/clusters/multicloud?from=online-01&to=vps-001', 'it is lost between'],
  ['cluster-large', '/clusters/large?group=pool', 'Choose a square to zoom in'],
  ['nodes', '/clusters/prod-eu/nodes', 'prod-4'],
  ['timeline', '/clusters/prod-eu/timeline', 'just before'],
  ['connect', '/clusters/dual-stack/connect', 'nodes reporting'],
  ['incidents', '/incidents?status=all', 'after an upgrade'],
  ['incident', '/incidents/ID', 'breaks here'],
  ['silences', '/silences', 'Offload goes off tonight'],
  ['exceptions', '/exceptions', 'No finding has been accepted'],
  ['availability', '/availability', 'prod-eu'],
  ['routing', '/setup/routing', 'Nobody'],
  ['people', '/setup/people', 'Nobody is signed in'],
  ['audit', '/setup/audit', 'silence.created'],
  ['add-cluster', '/setup/cluster', 'Name the cluster'],
  ['channels', '/setup/channels', 'No channels yet'],
  ['deliveries', '/setup/deliveries', 'No deliveries'],
  ['keys', '/setup/keys', 'yours'],
  ['not-found', '/clusters/nowhere', 'There is no'],
  ['api', '/docs', 'Register a cluster'],
  ['rules', '/docs/rules', 'mtu-mismatch'],
  ['rule', '/docs/rules/endpoint-unreachable', 'Fires when'],
];

const temporary = scratchFolder('demo');
let demo: Running;
let url: string;
let key: string;
let call: Call;

beforeAll(async () => {
  // Neither answers, so the demo starts only if it leaves them alone.
  const real = { DATABASE_URL: 'postgres://127.0.0.1:9/podpath', REDIS_URL: 'redis://127.0.0.1:9' };
  demo = launchPodpath(['serve', '--demo'], {
    env: { ...real, PORT: '0', TMPDIR: temporary, PODPATH_DATA_DIR: join(temporary, 'real') },
  });
  [, url, key] = await demo.waitForOutput(/Address: (\S+)\s+API key: (\S+)\s/);
  call = clientOf(url, key);
});
afterAll(() => demo?.stop('SIGKILL'));

async function incidentOf(cluster: string) {
  return (await call('GET', `/v1/incidents?cluster=${cluster}`)).body.data[0];
}

describe('the demo', () => {
  it('holds the five founding incidents, an upgrade that regressed, and healthy clusters', async () => {
    const { data } = (await call('GET', '/v1/clusters')).body;
    const verdicts = data.map(({ name, status, headlines }) => [
      name,
      status === 'healthy' ? status : headlines[0].rule,
    ]);
    expect(Object.fromEntries(verdicts)).toEqual({
      multicloud: 'endpoint-unreachable',
      'edge-nat': 'endpoint-unreachable',
      'metal-vpn': 'host-firewall-drop',
      vmware: 'checksum-offload',
      windows: 'windows-masquerade-off',
      'prod-eu': 'vtep-mac-mismatch',
      'prod-us': 'healthy',
      'prod-asia': 'packet-loss',
      'multicloud-dev': 'healthy',
      'dual-stack': 'healthy',
    });
    expect((await incidentOf('prod-eu')).upgrade).toMatchObject({ verdict: 'regressed', nodes: ['prod-3', 'prod-4'] });
    expect((await incidentOf('multicloud-dev')).status).toBe('resolved');
  });

  it('ships its captures without their answers', () => {
    const files = readdirSync(new URL('../../dist/demo', import.meta.url), { recursive: true });
    expect(files).toContain('multicloud/probes.csv');
    expect(files.filter((file) => String(file).endsWith('expected.json'))).toEqual([]);
  });
});

describeWith(NEEDS_BROWSER, "the dashboard, over the demo's fleet", () => {
  let browser: Browser;
  let page: Page;
  let faults: string[];

  beforeAll(async () => {
    await addMeasuredCluster(url, call, 'measured');
    await addLargeCluster(url, call, 'large', 1000);
    await call('POST', '/v1/silences', {
      matchers: { clusters: ['vmware'] },
      comment: 'Offload goes off tonight',
      endsAt: new Date(Date.now() + 7_200_000).toISOString(),
    });
    browser = await launchBrowser();
    ({ page, faults } = await openTab(browser, url));
    await page.goto('/');
    await signIn(page, key);
  });
  afterEach(() => expect(faults.splice(0)).toEqual([]));
  afterAll(() => browser?.close());

  async function checkEveryLook(shown: Page, name: string) {
    for (const { width, viewport, theme } of LOOKS) {
      const look = `${name}-${width}-${theme}`;
      await shown.setViewportSize(viewport);
      await shown.evaluate(`document.documentElement.dataset.theme = '${theme}'`);
      await expect.poll(() => shown.evaluate('document.documentElement.scrollWidth'), PATIENTLY).toBe(viewport.width);
      if (SCREENSHOTS) await shown.screenshot({ path: `${SCREENSHOTS}/${look}.png`, fullPage: true });
      expect.soft(await seriousFaults(shown), look).toEqual([]);
    }
    await shown.setViewportSize(DESKTOP);
  }

  it("asks for a key in the system's theme", async () => {
    const { page: visitor } = await openTab(browser, url, { colorScheme: 'dark' });
    await visitor.goto('/');
    await visitor.getByLabel('API key').waitFor();
    expect(await visitor.locator('html').getAttribute('data-theme')).toBe('dark');
    await checkEveryLook(visitor, 'sign-in');
    await visitor.context().close();
  });

  it.each(PAGES)('fits the screen and passes axe: %s', async (name, path, text) => {
    await page.goto(path.replace('ID', (await incidentOf('prod-eu')).id));
    await page.getByText(text).first().waitFor({ state: 'attached' });
    await page.getByRole('status', { name: 'Loading' }).first().waitFor({ state: 'detached' });
    await checkEveryLook(page, name);
  });

  it('lists the fleet worst first, and keeps its search and filters in the URL', async () => {
    const names = () => page.locator('tbody a.name').allTextContents();
    await page.goto('/');
    await page.getByLabel('Label').selectOption('team=apps');
    await expect.poll(names, PATIENTLY).toEqual(['prod-eu', 'windows', 'prod-us']);
    await page.getByLabel('Search clusters').pressSequentially('prod-');
    await page.waitForURL(/q=prod-$/);
    await page.reload();
    await expect.poll(names, PATIENTLY).toEqual(['prod-eu', 'prod-us']);
  });

  it('marks the entry that drops a packet, where a table does', async () => {
    await page.goto(`/incidents/${(await incidentOf('metal-vpn')).id}`);
    const leg = page.locator('.leg', { has: page.getByRole('button', { name: 'firewall : breaks here' }) });
    expect(await leg.locator('b').textContent()).toBe('metal-01');
    expect(await page.locator('.stop-detail').textContent()).toContain('site-forward');
  });

  it('draws the path of a resolved incident as it was then', async () => {
    await page.goto(`/incidents/${(await incidentOf('multicloud-dev')).id}`);
    await page.getByText('it is lost between').waitFor();
    expect(await page.locator('.stop-detail').textContent()).toContain('10.64.212.31');
  });

  it('leads from an incident to its upgrade, and to the cluster just before it', async () => {
    const { id, upgrade } = await incidentOf('prod-eu');
    await page.goto(`/incidents/${id}`);
    await page.locator('ins', { hasText: upgrade.changes[0].to }).first().waitFor();
    await page.getByRole('link', { name: 'Timeline' }).click();
    await page
      .getByRole('row', { name: /^Upgrade.*regressed/i })
      .getByRole('link', { name: 'just before' })
      .first()
      .click();
    await page.getByText('Pod networking works').waitFor();
    await page.getByRole('link', { name: 'Back to now' }).click();
    await page.getByRole('link', { name: 'vtep-mac-mismatch' }).click();
    await page.getByRole('heading', { name: 'Fires when' }).waitFor();
  });

  it("shows a lossy cluster's rates on its heat map, its incident and its charts", async () => {
    await page.goto('/clusters/prod-asia');
    await page
      .getByRole('button', { name: /: losing packets, 8%$/ })
      .first()
      .click();
    await page.getByText('The probe loses some of its packets').waitFor();
    await checkEveryLook(page, 'cluster-lossy');

    await page.getByRole('link', { name: 'Open the incident' }).click();
    await page.getByRole('button', { name: 'fabric : suffers here' }).waitFor();
    await page
      .getByRole('row', { name: /^lossy pod: .* 8% 0.38 ms$/i })
      .first()
      .waitFor();
    await checkEveryLook(page, 'incident-lossy');

    await page.goto('/clusters/prod-asia/timeline');
    for (const title of ['Loss', 'Mean round trip']) {
      const dots = page.locator('figure', { hasText: title }).locator('.recharts-line-dot');
      await expect.poll(() => dots.count(), PATIENTLY).toBeGreaterThan(20);
    }
  });

  it('looks back to a moment that is typed in', async () => {
    await page.goto('/clusters/multicloud-dev');
    await page.getByRole('button', { name: 'Look back' }).click();
    const during = new Date(Date.parse((await incidentOf('multicloud-dev')).openedAt) + 300_000);
    await page.getByLabel('Date and time').fill(during.toISOString().slice(0, 16));
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: 'endpoint-unreachable' }).waitFor();
  });

  it('zooms from 1,000 nodes to one failing pair, by keyboard', async () => {
    await page.goto('/clusters/large');
    await page.getByRole('button', { name: 'zone-a to zone-a: passing' }).focus();
    for (const press of ['ArrowRight', 'ArrowRight', 'ArrowRight', 'Enter']) await page.keyboard.press(press);
    await page.getByRole('button', { name: /^node-0 … to node-3 …: 1 of \d+ probes failing/ }).waitFor();
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'node-4 to node-11: not probed' }).waitFor();
    await page.getByRole('button', { name: 'node-8 to node-11: passing' }).waitFor();
    await page.getByRole('button', { name: 'node-4 to node-7: failing' }).press('Enter');
    await page.getByRole('heading', { name: 'pod: node-4 → node-7' }).waitFor();
    expect(await page.locator('.heat button').count()).toBe(11 * 11);
  });

  if (FULL || SCREENSHOTS)
    it('charts loss by the hour', async () => {
      // Figures are summed a minute after they arrive.
      const hours = async () => (await call('GET', '/v1/clusters/measured/performance')).body.hours;
      await expect.poll(hours, { timeout: 120_000, interval: 500 }).toHaveLength(12);
      await page.goto('/clusters/measured/timeline');
      const loss = page.locator('figure', { hasText: 'Loss' });
      await loss.getByText('4%', { exact: true }).waitFor();
      await expect.poll(() => loss.locator('.recharts-line-dot').count(), PATIENTLY).toBe(12);
      await checkEveryLook(page, 'timeline-charts');
    });
});

it('throws the demo away when it stops', async () => {
  expect(readdirSync(temporary)).toHaveLength(1);
  expect(existsSync(join(temporary, 'real'))).toBe(false);
  expect(await demo.stop()).toBe(0);
  expect(readdirSync(temporary)).toEqual([]);
});
