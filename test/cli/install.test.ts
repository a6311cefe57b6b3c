import { afterAll, beforeAll, expect, it } from 'vitest';
import { ADMIN_KEY, runPodpath, type Service, startService } from '../support/service.ts';

let service: Service;

beforeAll(async () => {
  service = await startService('embedded');
});
afterAll(() => service?.close());

async function printed(...args: string[]) {
  const { output } = await runPodpath(['clusters', ...args], {
    env: { PODPATH_URL: service.url, PODPATH_KEY: ADMIN_KEY },
  });
  return { token: /ppt_\S+/.exec(output)[0], commands: output.match(/^helm .*/gm) };
}

it('prints an install, and then a rotation that sets only the token, each with a form that asks for it', async () => {
  const added = await printed('add', 'prod');
  expect(added.commands).toEqual([
    expect.stringContaining(`url=SERVICE_URL --set-string token=${added.token}`),
    expect.stringMatching(/url=SERVICE_URL .*--set-file token=\/dev\/stdin$/),
  ]);

  const rotated = await printed('rotate-token', 'prod');
  const upgrade = 'helm upgrade podpath infra/helm/podpath-reporter --namespace podpath --reuse-values';
  expect(rotated.commands).toEqual([
    `${upgrade} --set-string token=${rotated.token}`,
    `${upgrade} --set-file token=/dev/stdin`,
  ]);
});
