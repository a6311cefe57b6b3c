import { afterAll, expect, it } from 'vitest';
import { createRoutes } from '../routes/index.ts';
import { openTestApi } from '../testing/index.ts';
import { EXAMPLE_BODIES } from './example.ts';

const api = await openTestApi();
afterAll(api.close);

it('gives only bodies that their routes take', () => {
  const routes = createRoutes(api.services);
  for (const [id, body] of Object.entries(EXAMPLE_BODIES)) {
    expect(routes.find((route) => route.id === id).body.safeParse(body).error, id).toBeUndefined();
  }
});

it('shows a request with its required parameters', async () => {
  const { body } = await api.as()('GET', '/docs');
  expect(body).toContain('curl &quot;$PODPATH_URL/v1/clusters/CLUSTER/trace?from=FROM&amp;to=TO&quot;');
});
