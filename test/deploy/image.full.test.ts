import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { Lab } from '../lab/index.ts';
import { buildImage, inImage } from '../reporter/image.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/requirements.ts';

describeWith({ root: true, programs: ['ip', 'unshare', 'curl'] }, "the service's Dockerfile", () => {
  const lab = new Lab();
  afterAll(() => lab.close());

  it('builds an image whose own command migrates and serves the dashboard', async () => {
    const machine = await lab.namespace('container');
    const image = await buildImage(machine, 'infra/docker/service.Dockerfile', scratchFolder('image'));
    const env = { PODPATH_DATA_DIR: join(image.root, 'data') };
    await machine.start('podpath', inImage(image, [...image.entrypoint, ...image.command]), {
      env,
      ready: /listening/,
    });
    const get = (path) => machine.run(['curl', '--silent', '--fail', `http://127.0.0.1:8787${path}`]);
    expect(JSON.parse(await get('/readyz')).status).toBe('ok');
    expect(await get('/')).toContain('<script type="module"');
  });
});
