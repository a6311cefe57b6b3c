// The dashboard shows nothing that the API would contradict. One case for each way in which it could.
import { expect, it, onTestFinished } from 'vitest';
import { regressedOnProd4 } from '../support/captures.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/requirements.ts';
import { NEEDS_POSTGRES } from '../support/service.ts';
import { NEEDS_BROWSER, PATIENTLY, seriousFaults } from './browser.ts';
import { largeCapture } from './clusters.ts';
import { shareBrowser } from './scene.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const [CLEAN, REGRESSED] = ['upgrade-os-2-clean', 'upgrade-os-3-regressed'];

const legThatBreaks = (page) => page.locator('.leg', { has: page.locator('.stop.break') }).locator('b');

describeWith(
  { programs: [...NEEDS_BROWSER.programs, ...NEEDS_POSTGRES.programs] },
  'the dashboard, on Postgres',
  () => {
    const newScene = shareBrowser('postgres');

    it('tells the story of an old incident that spread, and opens the timeline at its period', async () => {
      const { page, sees, button, addCluster, cli } = await newScene();
      const { push } = await addCluster('eu');
      const start = Date.now() - 3 * DAY;
      let id: string;
      for (const [step, capture] of [CLEAN, regressedOnProd4(), REGRESSED, CLEAN].entries()) {
        id = (await push(capture, start + step * 20_000))?.id;
      }
      await page.goto(`/incidents/${id}`);
      await page.getByLabel('Failing path').selectOption('pod: prod-1 → prod-3');
      await sees('dropped on prod-3');
      await page.getByLabel('Note').fill('The image is <b>pinned</b>');
      await button('Add the note').click();
      const history = page.locator('.history');
      await history.getByText('The image is <b>pinned</b>').waitFor();
      expect(await history.textContent()).toMatch(
        /Opened as critical.*Spread to prod-3.*Resolved.*changed at recovery/,
      );
      expect(await seriousFaults(page)).toEqual([]);

      await page.getByRole('link', { name: 'Timeline' }).click();
      await page.getByRole('row', { name: /^Incident/ }).waitFor();
      await sees(/\d+ changed probe results/);
      expect(await page.getByText('failure of the pod probe').locator('visible=true').count()).toBe(0);
      // At a month's scale, the regression and the rollback after it are in one place.
      await button('30d').click();
      for (const lane of [0, 1]) {
        const marks = page.locator('.lane').nth(lane).locator('> span');
        await marks.and(page.locator('.good')).first().waitFor({ state: 'attached' });
        await expect.poll(() => marks.last().getAttribute('class'), PATIENTLY).not.toBe('good');
      }

      expect((await cli('incidents', 'show', id.slice(0, 6))).output).toMatch(/Timeline.*UTC +Spread to prod-3/s);
      const times = [start, start + 40_000].map((time) => new Date(time).toISOString());
      const { output } = await cli('diff', '-c', 'eu', '--from', times[0], '--to', times[1]);
      expect(output).toMatch(/probe results on .*: \d+ changed/);
      expect(output).not.toContain('failure of the');
    });

    it("leads a flapping fault's newest alert to the live incident", async () => {
      const { page, sees, call, addCluster, addChannel } = await newScene();
      const receiver = await addChannel('ops');
      const { push } = await addCluster('eu');
      let live = await push('multicloud');
      for (let round = 0; round < 4; round++) {
        await push('multicloud-fixed');
        live = await push('multicloud');
      }
      await expect.poll(() => receiver.requests.length, PATIENTLY).toBe(3);
      const { pathname } = new URL(receiver.messages('/hook')[2].data.incident.url);
      await expect
        .poll(async () => (await call('GET', `/v1${pathname}`)).body.recurrence?.sameAlert, PATIENTLY)
        .toBe(true);
      await page.goto(pathname);
      await page.waitForURL(`/incidents/${live.id}`);
      await page.getByRole('link', { name: 'Open the earlier incident' }).click();
      await sees('This fault came back');
    });

    it('draws the break where the service says, for the real target, and follows a change at once', async () => {
      const { page, sees, addCluster } = await newScene();
      for (const [capture, query, place, words] of [
        ['routes-lost', 'from=cp-1&to=worker-1', 'worker-1', 'The reply goes wrong on worker-1'],
        ['masquerade-chain-empty', 'kind=egress&from=c7-1', 'c7-1', 'The request goes wrong on c7-1'],
        ['multicloud-pasted', 'from=online-01&to=vps-001', 'Network', 'lost between online-01 and vps-001'],
      ]) {
        await (await addCluster(capture)).push(capture);
        await page.goto(`/clusters/${capture}?${query}`);
        await sees(words);
        expect(await legThatBreaks(page).textContent()).toBe(place);
      }
      const { push } = await addCluster('eu');
      await push(CLEAN);
      await page.goto('/clusters/eu?kind=service&from=prod-1&to=prod-3');
      await sees('The probe passes');
      await push(REGRESSED);
      await page.locator('.pair .badge', { hasText: 'failing' }).waitFor();
      expect(await page.locator('.pair .verdict').textContent()).toContain('dropped on prod-3');
      expect(await legThatBreaks(page).textContent()).toBe('prod-3');
    });

    it('shows 300 nodes: every failing kind, names that differ, and all who are at fault, first', async () => {
      const { page, button, addCluster } = await newScene({ permissions: ['clipboard-read', 'clipboard-write'] });
      const nameOf = (index: number) => `workers-zone-europe-west-${index}`;
      const isDown = (index: number) => index % 10 === 7;
      await (await addCluster('a-small')).push('multicloud');
      const { id, finding } = await (await addCluster('large')).push(
        largeCapture(300, { nameOf, isDown, kinds: ['pod', 'host-pod'] }),
      );
      expect(finding.nodes).toHaveLength(30);

      await page.goto('/');
      await expect.poll(() => page.locator('tbody a.name').allTextContents(), PATIENTLY).toEqual(['large', 'a-small']);
      await page.goto('/clusters/large?group=node');
      await button('host-pod failing').waitFor();
      expect((await page.locator('.heat thead th > span').allTextContents()).slice(0, 2)).toEqual(['…0 …', '…13 …']);
      await page.getByRole('link', { name: 'Nodes' }).click();
      await page.locator('tbody .badge', { hasText: 'at fault' }).first().waitFor();
      const rows = await page.locator('tbody tr').allTextContents();
      expect(rows.map((row) => row.startsWith('at fault')).lastIndexOf(true)).toBe(29);

      await page.goto(`/incidents/${id}`);
      await page.getByText('All 30 nodes at fault').click();
      await button('Copy the nodes at fault').click();
      await expect.poll(() => page.evaluate('navigator.clipboard.readText()'), PATIENTLY).toBe(finding.nodes.join(' '));
    });

    it('marks a node at fault whose own probes pass, and filters incidents', async () => {
      const { page, sees, addCluster } = await newScene();
      await (await addCluster('metal', { team: 'edge' })).push('vxlan-over-wireguard-one-way');
      await (await addCluster('cloud', { team: 'apps' })).push('multicloud', Date.now() - DAY);
      await page.goto('/clusters/metal/nodes');
      await sees('at fault');
      expect(await page.locator('tbody tr').first().textContent()).toMatch(/^at fault.*metal-01/);

      const shown = () => page.locator('tbody a.name').allTextContents();
      for (const [label, value, names] of [
        ['Cluster', 'cloud', ['cloud']],
        ['Label', 'team=edge', ['metal']],
        ['Rule', 'host-firewall-drop', ['metal']],
        ['Severity', 'warning', []],
      ]) {
        await page.goto('/incidents');
        await expect.poll(shown, PATIENTLY).toHaveLength(2);
        await page.getByLabel(label, { exact: true }).selectOption(value);
        await (names.length > 0 ? expect.poll(shown, PATIENTLY).toEqual(names) : sees('No open incidents match'));
      }
      await page.goto('/incidents');
      await page.getByLabel('To', { exact: true }).fill(new Date(Date.now() - DAY / 2).toISOString().slice(0, 16));
      await expect.poll(shown, PATIENTLY).toEqual(['cloud']);
    });

    it("acts once on a double click, and silences by the service's clock", async () => {
      const { page, sees, button, list, cli, addCluster, addChannel } = await newScene();
      const { id } = await (await addCluster('eu')).push('multicloud');
      await page.clock.setSystemTime(Date.now() - 2 * DAY);
      await page.goto(`/incidents/${id}`);
      await button('Acknowledge').click();
      await button('Unacknowledge').dispatchEvent('click', { detail: 2 });
      await button('Silence…').click();
      await page.getByLabel('For how long').selectOption('7 days');
      await button('Silence').dblclick();
      await sees('Silenced until');
      expect((await list('/v1/incidents'))[0].acknowledgedAt).not.toBeNull();
      const silences = await list('/v1/silences');
      expect(silences.map(({ startsAt, endsAt }) => Date.parse(endsAt) - Date.parse(startsAt))).toEqual([7 * DAY]);

      await page.goto('/silences');
      await sees('in 7 days');
      for (const path of ['/', '/incidents']) {
        await page.goto(path);
        await page.locator('tbody .badge', { hasText: 'silenced' }).waitFor();
      }
      expect((await cli('status')).output).toContain('silenced, ends in 7d');

      const receiver = await addChannel('ops');
      await page.goto('/setup/channels');
      await button('Send a test').dblclick();
      await page.getByRole('status').getByText('delivered').waitFor();
      expect(receiver.requests).toHaveLength(1);
    });

    it('mends a dead channel by editing it, and its held alert arrives', async () => {
      const { page, sees, button, list, cli, addCluster, addChannel } = await newScene();
      const [dead, mended] = [await addChannel('ops'), await startReceiver()];
      onTestFinished(() => void mended.close());
      const status = (text: string) => page.locator('td.lead .badge', { hasText: text }).waitFor();
      await page.goto('/setup/channels');
      for (const [code, state] of [
        [500, 'failing'],
        [200, 'enabled'],
      ] as const) {
        dead.status = code;
        await button('Send a test').click();
        await status(state);
      }
      dead.status = 410;
      await (await addCluster('eu', { env: 'prod' })).push('multicloud');
      await page.goto('/setup/deliveries?status=held');
      await sees('Held until');
      expect(await page.locator('tbody tr').textContent()).toMatch(/in eu.*endpoint-unreachable.*HTTP 410/);

      await page.goto('/setup/channels');
      await button('Edit').click();
      await page.getByLabel('Send to').selectOption('Webhook');
      await page.getByLabel('URL').fill(`${mended.url}/new`);
      await page.getByLabel('Cluster labels').fill('env=prod');
      await button('Save').click();
      await expect.poll(() => mended.messages('/new'), PATIENTLY).toMatchObject([{ type: 'incident.opened' }]);

      expect((await cli('channels', 'edit', 'ops', '--severity', 'critical', '--rotate-secret')).output).toContain(
        'whsec_',
      );
      expect((await list('/v1/channels'))[0].filter).toEqual({ labels: { env: 'prod' }, severities: ['critical'] });
    });

    it('puts plain words at the field, edits labels, and offers no Cancel while a dialog is busy', async () => {
      const { page, sees, button, list } = await newScene();
      await page.goto('/setup/cluster');
      const name = page.getByLabel('Name');
      for (const [typed, words] of [
        ['  ', 'Fill this in.'],
        ['my cluster', 'Use up to 128 letters'],
      ]) {
        await name.fill(typed);
        await name.press('Enter');
        await page.locator('.field', { has: name }).getByText(words).waitFor();
      }
      await name.fill('eu');
      await page.getByLabel('Labels').fill('env=staging team=platform');
      await name.press('Enter');
      await button('Save the labels').waitFor();
      expect((await list('/v1/clusters'))[0].labels).toEqual({ env: 'staging', team: 'platform' });
      await page.getByLabel('Labels').fill('env=prod');
      await button('Save the labels').click();
      await sees('Saved.');
      expect((await list('/v1/clusters'))[0].labels).toEqual({ env: 'prod' });

      const held = [];
      await page.route('**/v1/clusters/eu', (route) =>
        route.request().method() === 'DELETE' ? held.push(route) : route.continue(),
      );
      await button('Delete the cluster').click();
      const dialog = page.getByRole('dialog');
      await dialog.getByRole('button', { name: 'Delete the cluster' }).click();
      await button('Cancel').waitFor({ state: 'detached' });
      for (let press = 0; press < 3; press++) await page.keyboard.press('Escape');
      expect(await dialog.isVisible()).toBe(true);
      await expect.poll(() => held, PATIENTLY).toHaveLength(1);
      await held[0].continue();
      await sees('No clusters yet');
    });

    it('tells a limited key what is hidden, and why it was signed out', async () => {
      const { call, addChannel, tabFor } = await newScene();
      await addChannel('ops');
      await call('POST', '/v1/silences', { matchers: { nodes: ['a'] }, durationSeconds: 3600 });
      const { id, key } = (
        await call('POST', '/v1/keys', { name: 'red', role: 'admin', clusterLabels: { team: 'red' } })
      ).body;
      const { page, sees } = await tabFor(key);
      for (const [path, noun] of [
        ['/setup/channels', 'channel'],
        ['/silences', 'silence'],
      ]) {
        await page.goto(path);
        await sees(`1 ${noun} is hidden from this key`);
        expect(await page.locator('main').textContent()).not.toMatch(/nobody is told|Nothing is silenced/);
      }
      await call('DELETE', `/v1/keys/${id}`);
      await sees(/You have been signed out.*revoked/);
    });

    it('keeps filters, search and time in step with the address', async () => {
      const { page, sees, addCluster } = await newScene();
      await addCluster('eu', { env: 'prod', team: 'red' });
      await page.goto('/');
      await page.getByLabel('Label', { exact: true }).focus();
      for (const key of ['ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
      expect(page.url()).not.toContain('label');
      await page.keyboard.press('Enter');
      await page.waitForURL('/?label=team%3Dred');
      const search = page.getByLabel('Search clusters');
      await search.fill('nothing');
      await page.waitForURL(/q=nothing/);
      await page.goBack();
      await expect.poll(() => search.inputValue(), PATIENTLY).toBe('');

      await page.goto('/clusters/eu?at=garbage');
      await sees('is not a date and a time');
      expect(await page.locator('main').textContent()).not.toContain('Invalid Date');
    });

    it('warns before a hung request times out, and keeps the page when the service is down', async () => {
      const { page, sees, service, addCluster } = await newScene();
      await (await addCluster('eu')).push(CLEAN);
      await page.goto('/clusters/eu');
      await sees('Pod networking works');
      const timedOut = [];
      page.on('requestfailed', (request) => timedOut.push(request.url()));
      await page.route('**/v1/**', () => {});
      await sees('this page may be out of date');
      expect(timedOut).toEqual([]);

      await service.stop('SIGKILL');
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      await page.getByRole('link', { name: 'Timeline' }).click();
      await sees('The charts could not be loaded');
      await sees('this page may be out of date');
      expect(await page.getByRole('link', { name: 'Fleet' }).count()).toBe(1);
    });
  },
);
