import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ruleCatalogue } from '@podpath/engine';
import { afterAll, describe, expect, it } from 'vitest';
import { createApp } from '../app.ts';
import { PROBLEMS } from '../http/problem.ts';
import { openTestApi } from '../testing/index.ts';

const api = await openTestApi();
const folder = mkdtempSync(join(tmpdir(), 'podpath-pages-'));
mkdirSync(join(folder, 'dashboard/assets'), { recursive: true });
writeFileSync(join(folder, 'dashboard/index.html'), '<p>the page</p>');
writeFileSync(join(folder, 'dashboard/assets/main-1.js'), 'the script');
writeFileSync(join(folder, 'private.js'), 'not to be served');
const app = createApp(api.services, join(folder, 'dashboard'));

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await api.close();
});

async function textAt(path: string) {
  return (await app.request(path)).text();
}

describe('the dashboard', () => {
  it.each(['/', '/incidents', '/incidents/1', '/clusters/a.b/timeline', '/silences', '/setup'])(
    'is at %s',
    async (path) => {
      const response = await app.request(path);
      expect(await response.text()).toBe('<p>the page</p>');
      expect(response.headers.get('cache-control')).toBe('no-cache');
      expect(response.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self'; /);
    },
  );

  it('lets browsers keep its hashed files', async () => {
    const response = await app.request('/assets/main-1.js');
    expect(await response.text()).toBe('the script');
    expect(response.headers.get('content-type')).toContain('javascript');
    expect(response.headers.get('cache-control')).toContain('immutable');
  });

  it.each(['/v1/nothing', '/nothing', '/assets/gone.js', '/assets/..%2f..%2fprivate.js'])(
    'leaves %s a problem',
    async (path) => {
      const response = await app.request(path);
      expect(await response.json()).toMatchObject({ status: 404, code: 'not-found' });
      expect(response.headers.get('cache-control') ?? '').not.toContain('immutable');
    },
  );

  it('says how to build it, or where the development server has it, if it is missing', async () => {
    expect(await api.as()('GET', '/')).toMatchObject({
      status: 503,
      body: expect.stringMatching(/npm run build.*npm run dev.*:5173/),
    });
  });
});

describe('/docs, without a key', () => {
  it('describes every operation and error, and every link within it leads somewhere', async () => {
    const page = await textAt('/docs');
    const { paths } = JSON.parse(await textAt('/openapi.json'));
    const operations = Object.values(paths).flatMap((methods) =>
      Object.values(methods).map(({ operationId }) => operationId),
    );
    const targets = [...page.matchAll(/href="#([^"]+)"/g)].map(([, id]) => id);
    expect(targets).toContain('schema-Finding');
    expect([...operations, ...Object.keys(PROBLEMS), ...targets].filter((id) => !page.includes(`id="${id}"`))).toEqual(
      [],
    );
    expect(page).toContain('<code>overlapSeconds</code>');
    expect(page).not.toMatch(/(src|href)="(https?:)?\/\//);
  });

  it('has a page for every rule', async () => {
    const index = await textAt('/docs/rules');
    for (const { id } of ruleCatalogue) {
      expect(index).toContain(`href="/docs/rules/${id}"`);
      expect(await textAt(`/docs/rules/${id}`)).toContain(`<p class="lead"><code>${id}</code>`);
    }
  });

  it('answers an unknown rule with the known ones, and keeps its name as text', async () => {
    const response = await app.request('/docs/rules/%3Cb%3Eold');
    expect(response.status).toBe(404);
    expect(await response.text()).toContain('There is no rule <code>&lt;b&gt;old</code>');
  });
});
