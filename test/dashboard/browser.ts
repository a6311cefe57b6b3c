// Debian's Chromium, kept to the one service under test.
import axe from 'axe-core';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { program } from '../support/requirements.ts';

export const NEEDS_BROWSER = { programs: ['chromium'] };
export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 375, height: 740 };

/** For `expect.poll`. */
export const PATIENTLY = { timeout: 60_000 };

/** `otherHost` is the loopback address of a second server that the test runs. */
export function launchBrowser(otherHost?: string): Promise<Browser> {
  const rules = `MAP * ~NOTFOUND, EXCLUDE 127.0.0.1${otherHost ? `, EXCLUDE ${otherHost}` : ''}`;
  return chromium.launch({
    executablePath: program('chromium'),
    args: ['--disable-background-networking', `--host-resolver-rules=${rules}`],
  });
}

export interface Tab {
  page: Page;
  /** Uncaught errors, breaches of the Content-Security-Policy, and requests to other hosts. */
  faults: string[];
}

export async function openTab(browser: Browser, baseURL: string, options: BrowserContextOptions = {}): Promise<Tab> {
  const context = await browser.newContext({
    baseURL,
    viewport: DESKTOP,
    locale: 'en-GB',
    timezoneId: 'UTC',
    ...options,
  });
  context.setDefaultTimeout(PATIENTLY.timeout);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    // The browser logs every refusal of the API, and the page deals with those.
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  page.on('request', (request) => {
    if (!request.url().startsWith(`${baseURL}/`)) faults.push(`asked for ${request.url()}`);
  });
  return { page, faults };
}

export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel('API key').fill(key);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
}

export async function seriousFaults(page: Page): Promise<string[]> {
  await page.evaluate(`window.axe ? 0 : void (() => { ${axe.source} })()`);
  const violations = await page.evaluate<axe.Result[]>(
    "axe.run({ resultTypes: ['violations'] }).then((results) => results.violations)",
  );
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes: [first] }) => `${id}: ${first?.html} ${first?.failureSummary}`);
}
