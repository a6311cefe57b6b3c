// `podpath reach`, its routes and its page, on a service to which a capture was pushed before and after a new policy.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { launchBrowser, NEEDS_BROWSER, openTab, PHONE, seriousFaults, signIn } from '../dashboard/browser.ts';
import { push } from '../dashboard/clusters.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/requirements.ts';
import { ADMIN_KEY, runPodpath, type Service, startService } from '../support/service.ts';

const { SCREENSHOTS } = process.env;
const OPEN = fileURLToPath(new URL('../incidents/captures/cilium-real-apps', import.meta.url));
const closed = scratchFolder('reach');
const policyFile = join(closed, 'cluster/db.yaml');

const POLICY = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: shop}
spec:
  podSelector: {matchLabels: {app: db}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: api}}}]
      ports: [{port: 5432}]
`;

let service: Service;

function reach(args: string) {
  return runPodpath(['reach', ...args.split(' ')], { env: { PODPATH_URL: service.url, PODPATH_KEY: ADMIN_KEY } });
}

beforeAll(async () => {
  cpSync(OPEN, closed, { recursive: true });
  writeFileSync(policyFile, POLICY);
  service = await startService('embedded');
  const { token } = (await service.call('POST', '/v1/clusters', { name: 'prod' })).body;
  await push(service.url, token, OPEN, new Date(Date.now() - 7_200_000).toISOString());
  await push(service.url, token, closed);
});
afterAll(() => service?.close());

it('gives the verdict on its first line, and a policy that opens the connection', async () => {
  const { code, output } = await reach('-c prod shop/web shop/db --port 5432');
  expect(code).toBe(1);
  expect(output.split('\n')[0]).toBe(
    'DENIED: shop/web to shop/db on TCP 5432. NetworkPolicy shop/db isolates shop/db for ingress, and no rule admits traffic from shop/web.',
  );
  const remedy = join(scratchFolder('remedy'), 'allow.yaml');
  writeFileSync(remedy, output.slice(output.indexOf('---')));
  const opened = await reach(`-c prod --port 5432 --with ${remedy} --json`);
  expect(opened.code).toBe(0);
  expect(JSON.parse(opened.output)).toMatchObject([
    { from: 'shop/web', to: 'shop/db', before: 'denied', verdict: 'allowed' },
  ]);
});

it('answers for the past, and fails a proposal that closes a connection', async () => {
  const [past, proposed] = await Promise.all([
    reach('-c prod shop/web shop/db --port 5432 --at 1h'),
    reach(`--capture ${OPEN} shop --port 5432 --with ${policyFile}`),
  ]);
  expect(past).toMatchObject({ code: 0, output: expect.stringMatching(/^ALLOWED/) });
  expect(proposed).toMatchObject({ code: 1, output: expect.stringMatching(/^DENIED, allowed until now: shop\/web/) });
});

it('pages what a capture gives at once, and refuses a name that is not there', async () => {
  const rows = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await service.call('GET', `/v1/clusters/prod/reach?port=5432${cursor && `&cursor=${cursor}`}`);
    rows.push(...body.data);
    cursor = body.nextCursor;
  }
  expect(rows.length).toBeGreaterThan(200);
  expect(rows).toEqual(JSON.parse((await reach(`--capture ${closed} --port 5432 --json`)).output));
  expect((await service.call('GET', '/v1/clusters/prod/reach?port=1&to=shop/bd')).status).toBe(404);
  expect((await service.call('GET', '/v1/clusters/prod/reach')).status).toBe(400);
});

describeWith(NEEDS_BROWSER, 'the page', () => {
  it('lists connections, and draws the one that is chosen', async () => {
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, faults } = await openTab(browser, service.url);
    await page.goto('/clusters/prod/reach');
    await signIn(page, ADMIN_KEY);
    await page.getByLabel('From', { exact: true }).fill('shop');
    await page.getByLabel('To', { exact: true }).fill('shop/db');
    await page.getByLabel('Port').fill('5432');
    await page.getByRole('button', { name: 'Ask' }).click();
    await page.getByRole('link', { name: 'shop/web → shop/db' }).click();
    await page.getByRole('button', { name: 'ingress policies : breaks here' }).waitFor();
    expect(await page.locator('.code-block').textContent()).toContain('name: allow-db-5432-from-web');
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/reach-desktop.png`, fullPage: true });
    expect(await seriousFaults(page)).toEqual([]);
    await page.setViewportSize(PHONE);
    if (SCREENSHOTS) await page.screenshot({ path: `${SCREENSHOTS}/reach-phone.png`, fullPage: true });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.width);
    expect(faults).toEqual([]);
  });
});
