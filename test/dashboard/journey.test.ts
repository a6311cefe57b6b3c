// One person's first hour, in order: each case goes on from where the last one ended.
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, it } from 'vitest';
import { captureFolder } from '../support/captures.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith, FULL } from '../support/requirements.ts';
import { ADMIN_KEY, type Service, startService } from '../support/service.ts';
import { launchBrowser, NEEDS_BROWSER, openTab, PATIENTLY, seriousFaults, signIn } from './browser.ts';
import { push } from './clusters.ts';

const MARKUP = '<img src=x onerror=alert(1)>';

describeWith(NEEDS_BROWSER, 'the dashboard, from sign-in to a silence', () => {
  let service: Service;
  let receiver: Awaited<ReturnType<typeof startReceiver>>;
  let browser: Browser;
  let page: Page;
  let faults: string[];
  let token: string;

  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const link = (name: string) => page.getByRole('link', { name, exact: true });
  const inDialog = (name: string) => page.getByRole('dialog').getByRole('button', { name, exact: true });
  const clipboard = () => page.evaluate<string>('navigator.clipboard.readText()');
  const theIncident = async () => (await service.call('GET', '/v1/incidents')).body.data[0];

  async function check(name: string) {
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/journey-${name}.png` });
    expect(await seriousFaults(page), name).toEqual([]);
  }

  beforeAll(async () => {
    [service, receiver, browser] = await Promise.all([startService('embedded'), startReceiver(), launchBrowser()]);
    ({ page, faults } = await openTab(browser, service.url, { permissions: ['clipboard-read', 'clipboard-write'] }));
  });
  afterEach(() => expect(faults.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), service?.close(), receiver?.close()]));

  it('refuses a wrong key, and takes the right one', async () => {
    await page.goto('/');
    await page.getByLabel('API key').fill('not-the-key-of-anyone-at-all');
    await button('Sign in').click();
    expect(await page.getByRole('alert').textContent()).toMatch(/key/);
    await signIn(page, ` ${ADMIN_KEY} `);
    await page.getByText('No clusters yet').waitFor();
    await check('empty-fleet');
  });

  it('adds a channel, and tests it', async () => {
    await link('Set-up').click();
    await link('Channels').click();
    await button('Add a channel').click();
    await page.getByLabel('Name').fill('on-call');
    await page.getByLabel('URL').fill(`${receiver.url}/slack`);
    await check('channel-form');
    await inDialog('Add').click();
    await button('Send a test').click();
    await page.getByRole('status').getByText('delivered').waitFor();
    expect(receiver.messages('/slack')).toHaveLength(1);

    receiver.status = 500;
    await button('Send a test').click();
    await page.getByRole('status').getByText('failed').waitFor();
    receiver.status = 200;
    await check('channels');
  });

  it('adds a cluster, gives its Helm command, and shows its nodes as they arrive', async () => {
    await link('Add a cluster').click();
    await page.getByLabel('Name').fill('prod');
    await page.getByLabel('Labels').fill('env');
    await page.keyboard.press('Enter');
    expect(await page.getByRole('alert').textContent()).toContain('key=value');
    await page.getByLabel('Labels').fill(`env=prod, note="${MARKUP}"`);
    await page.keyboard.press('Enter');

    await page.getByText('Waiting for the first node').waitFor();
    await page.getByText(`note=${MARKUP}`).waitFor();
    await check('connect');
    await button('Copy the Helm command').click();
    await button('Copied the Helm command').waitFor();
    const command = await clipboard();
    expect(command).toContain('&&\nhelm upgrade --install');
    token = /token=(\S+)/.exec(command)[1];
    await push(service.url, token, captureFolder('multicloud'));
    await page.getByText('3 of 3 nodes reporting').waitFor();
  });

  it("follows Slack's link through sign-in, to the cause, the place and the fix", async () => {
    const linkInSlack = () => /http[^"|]+\/incidents\/[\w-]+/.exec(receiver.requests.at(-1).body)?.[0];
    await expect.poll(linkInSlack, PATIENTLY).toBeDefined();
    await button('Sign out').click();
    await page.goto(linkInSlack());
    await signIn(page, ADMIN_KEY);

    const { finding } = await theIncident();
    const cause = page.getByRole('heading', { level: 1, name: finding.summary });
    const place = page.getByRole('button', { name: 'fabric : breaks here' });
    const fix = page.getByRole('button', { name: /^Copy the commands:/ }).first();
    await place.waitFor();
    for (const part of [cause, place, fix]) {
      const { y, height } = await part.boundingBox();
      expect(y + height).toBeLessThan(page.viewportSize().height);
    }
    await page.getByText(finding.evidence[0].text).waitFor();
    await fix.click();
    await expect.poll(clipboard, PATIENTLY).toBe(finding.fix[0].commands.join('\n'));
  });

  it('acknowledges and silences the incident', async () => {
    await button('Acknowledge').click();
    await button('Unacknowledge').waitFor();
    expect((await theIncident()).acknowledgedAt).not.toBeNull();

    await button('Silence…').press('Enter');
    await page.getByLabel('For how long').selectOption('4 hours');
    await page.getByLabel('Comment').fill('Annotating the nodes');
    await check('silence-form');
    await page.keyboard.press('Enter');
    await page.getByText('Silenced until').waitFor();
    const [silence] = (await service.call('GET', '/v1/silences')).body.data;
    expect(silence.matchers).toMatchObject({ rules: ['endpoint-unreachable'], nodes: ['vps-001', 'vps-002'] });
    expect((Date.parse(silence.endsAt) - Date.parse(silence.startsAt)) / 3_600_000).toBeCloseTo(4, 1);
  });

  it('shows by itself that the fix worked', async () => {
    await push(service.url, token, captureFolder('multicloud-fixed'));
    await page.getByText('resolved', { exact: true }).waitFor();
    expect(await button('Unacknowledge').count()).toBe(0);
  });

  it('ends the silence, and lists the deliveries', async () => {
    await link('Silences').click();
    await button('End now').click();
    await page.getByText('ended', { exact: true }).waitFor();
    await page.goto('/setup/deliveries');
    await link('incident opened').waitFor();
    await check('deliveries');
  });

  it('keeps the chosen theme', async () => {
    await button('Switch to the dark theme').click();
    await page.reload();
    expect(await page.locator('html').getAttribute('data-theme')).toBe('dark');
  });

  if (FULL) {
    it('makes a read-only key, offers it no changes, and signs it out when it is revoked', async () => {
      await link('Keys').click();
      await button('Create a key').click();
      await page.getByLabel('Name').fill('wall display');
      await inDialog('Create').click();
      const key = await page.getByRole('dialog').locator('pre').textContent();
      await check('new-key');
      await inDialog('Done').click();

      const { page: wall } = await openTab(browser, service.url);
      await wall.goto('/setup/cluster');
      await signIn(wall, key);
      await wall.getByText('This needs an admin key').waitFor();
      await page.getByRole('row', { name: 'wall display' }).getByRole('button', { name: 'Revoke' }).click();
      await inDialog('Revoke').click();
      await wall.getByRole('link', { name: 'Fleet' }).dispatchEvent('click');
      await wall.getByLabel('API key').waitFor();
      await wall.context().close();
    });

    it('says so when the service stops answering', async () => {
      await link('Fleet').click();
      await link('prod').waitFor();
      await service.stop();
      await page.getByText('this page may be out of date').waitFor();
      expect(await link('prod').count()).toBe(1);
      await check('outage');
      await link('Incidents').click();
      await button('Try again').waitFor();
    });
  }
});
