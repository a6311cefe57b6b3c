import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it, onTestFinished } from 'vitest';
import { newOrg } from '../e2e/support.ts';
import { describeWith } from '../support/requirements.ts';
import { startService } from '../support/service.ts';
import { launchBrowser, NEEDS_BROWSER, openTab, seriousFaults, signIn } from './browser.ts';

const pasteOf = (name: string) => readFileSync(new URL(`../incidents/pastes/${name}`, import.meta.url));

describeWith(NEEDS_BROWSER, 'the Diagnose page', () => {
  it('names the cause in a paste or a dropped file, says why it refuses one, and keeps neither', async () => {
    const [service, browser] = await Promise.all([startService('embedded'), launchBrowser()]);
    onTestFinished(async () => void (await Promise.all([browser.close(), service.close()])));
    const { page, faults } = await openTab(browser, service.url);
    await page.goto('/diagnose');
    await signIn(page, (await newOrg(service)).key);
    const text = page.getByLabel('Commands and their output');
    const submit = () => page.getByRole('button', { name: 'Diagnose' }).click();

    await text.fill('It is all broken.');
    await submit();
    await page.getByText('there is nothing to read').waitFor();

    await text.fill(pasteOf('multicloud.md').toString());
    await submit();
    await page.getByRole('link', { name: 'endpoint-unreachable' }).waitFor();
    await page.getByText('2 lines of prose').waitFor();
    expect(await page.locator('main').textContent()).toContain('public-ip-overwrite=198.51.100.31');
    expect(await seriousFaults(page)).toEqual([]);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/diagnose.png`, fullPage: true });

    const bytes = [...gzipSync(pasteOf('vxlan-over-wireguard.txt'))];
    const dataTransfer = await page.evaluateHandle(
      `(() => { const held = new DataTransfer(); held.items.add(new File([Uint8Array.from([${bytes}])], 'a.gz')); return held; })()`,
    );
    await text.dispatchEvent('drop', { dataTransfer });
    await submit();
    await page.getByRole('link', { name: 'one-way-block' }).waitFor();

    expect(await page.evaluate('location.href + JSON.stringify([localStorage, sessionStorage])')).not.toContain(
      'vps-001',
    );
    expect(faults).toEqual([]);
  });
});
