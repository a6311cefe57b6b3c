import { execFileSync } from 'node:child_process';
import { readSettings } from '@podpath/runtime';
import { VERSION } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { installInstructions, replaceTokenInstructions } from './install.ts';

const CHART = 'oci://registry.example/charts/podpath-reporter';
const DIGEST = `sha256:${'a'.repeat(64)}`;
const settings = (env = {}) => readSettings({ PODPATH_PUBLIC_URL: 'https://podpath.example', ...env });

/** Runs a command in a real shell, and gives the words and the input that Helm got. */
function helmCall(command: string, input = ''): string {
  const standIns = `
    kubectl() { :; }
    helm() { if [ "$1" = get ]; then printf 'VERSION: 0.0.9\\nAPP_VERSION: 7\\n'; else echo "$*"; cat; fi; }`;
  return execFileSync('sh', ['-c', `${standIns}\n${command}`], { input, encoding: 'utf8', stdio: 'pipe' });
}

it('offers a form that holds no token, and hands Helm the one that is typed', () => {
  for (const instructions of [installInstructions, replaceTokenInstructions]) {
    const { promptCommand } = instructions(settings(), 'ppt_secret');
    expect(promptCommand).not.toContain('ppt_secret');
    expect(helmCall(promptCommand, 'ppt_typed\n')).toMatch(/ --set-file token=\/dev\/stdin\nppt_typed$/);
  }
});

it("replaces the token and nothing else: not the release's URL, its image or its chart's version", () => {
  const told = settings({ PODPATH_REPORTER_CHART: CHART, PODPATH_REPORTER_IMAGE: 'registry.example/reporter' });
  expect(helmCall(replaceTokenInstructions(told, 'ppt_new').command)).toBe(
    `upgrade podpath ${CHART} --version 0.0.9 --namespace podpath --reuse-values --set-string token=ppt_new\n`,
  );
});

it("installs with none of an earlier release's values, such as an existingSecret that would refuse the token", () => {
  const { command, promptCommand } = installInstructions(settings(), 't');
  const helm = 'upgrade --install podpath infra/helm/podpath-reporter --namespace podpath';
  const [url, image] = ['--set-string url=https://podpath.example', '--set-string image.repository=IMAGE'];
  expect(helmCall(command)).toBe(`${helm} ${url} --set-string token=t ${image}\n`);
  expect(helmCall(promptCommand, 't\n')).toBe(`${helm} ${url} ${image} --set-file token=/dev/stdin\nt`);
});

it('needs no checkout and nothing filled in once it is told of a published chart', () => {
  expect(installInstructions(settings(), 't')).toMatchObject({
    needsCheckout: true,
    missing: [expect.stringMatching(/^IMAGE/)],
  });
  const install = installInstructions(settings({ PODPATH_REPORTER_CHART: CHART }), 't');
  expect(install).toMatchObject({ needsCheckout: false, missing: [] });
  expect(install.command).toContain(`podpath ${CHART} --version ${VERSION} `);
  expect(install.command).not.toContain('image');
});

it.each([
  ['registry.example:5000/reporter', 'image.repository=registry.example:5000/reporter'],
  ['registry.example:5000/reporter:1.2', 'image.repository=registry.example:5000/reporter image.tag=1.2'],
  [`example/reporter@${DIGEST}`, `image.repository=example/reporter image.digest=${DIGEST}`],
])('installs the image %s', (image, values) => {
  const { command } = installInstructions(settings({ PODPATH_REPORTER_IMAGE: image }), 't');
  expect(command.match(/image\.\S+/g).join(' ')).toBe(values);
});

it.each([
  ['PODPATH_REPORTER_CHART', '--post-renderer=x'],
  ['PODPATH_REPORTER_CHART', 'https://me:password@charts.example/reporter.tgz'],
  ['PODPATH_REPORTER_IMAGE', 'reporter,url=elsewhere'],
  ['PODPATH_REPORTER_IMAGE', 'https://registry.example/reporter'],
])('refuses %s=%s', (name, value) => {
  expect(() => settings({ [name]: value })).toThrow(`${name} should be`);
});
