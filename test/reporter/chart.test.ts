import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NETWORK_CONFIG_MAPS } from '@podpath/snapshot/parse';
import { VERSION } from '@podpath/snapshot/wire';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { describeWith } from '../support/requirements.ts';
import { CHART, containerOf, helm, objectsIn } from './chart.ts';

const VALUES = {
  url: 'https://podpath.example.com',
  token: 'the-token',
  image: { repository: 'example.test/reporter' },
};

const render = (values = {}) => helm('template', { ...VALUES, ...values });
const ofKind = (kind: string, values = {}) => objectsIn(render(values)).filter((object) => object.kind === kind);

describeWith({ programs: ['helm'] }, "the reporter's chart", () => {
  it("passes helm lint, and has the package's version", () => {
    for (const values of [{}, { ...VALUES, windows: { enabled: true } }])
      expect(helm('lint', values)).toContain('0 chart(s) failed');
    expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'))).toMatchObject({
      version: VERSION,
      appVersion: VERSION,
    });
  });

  it.each([
    [{ url: '' }, 'url is needed'],
    [{ url: 'podpath.example.com' }, 'url'],
    [{ token: '' }, 'token or existingSecret is needed'],
    [{ existingSecret: 'mine' }, 'not both'],
    [{ image: { repository: '' } }, 'image.repository is needed'],
    [{ probes: { skip: ['ping'] } }, 'skip'],
    [{ tokn: 'x' }, 'tokn'],
  ])('refuses %j', (values, message) => {
    expect(() => render(values)).toThrow(message);
  });

  it('asks for the least: no privileged pod, no host PID, no Secret, no write', () => {
    expect(render({ windows: { enabled: true } })).not.toMatch(/privileged|hostPID|hostIPC/);
    const [{ rules }] = ofKind('ClusterRole');
    expect(new Set(rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['get', 'list', 'watch']));
    expect(rules.flatMap(({ resources }) => resources).join()).not.toMatch(/secrets|\*/);
    expect(rules.find(({ resources }) => resources.includes('configmaps')).resourceNames).toEqual(NETWORK_CONFIG_MAPS);
  });

  it('gives the probe no token, and can do without NET_ADMIN', () => {
    const manifest = render({ node: { netAdmin: false } });
    expect(JSON.stringify(containerOf(manifest, 'podpath-probe'))).not.toMatch(/token|credentials/i);
    expect(containerOf(manifest, 'podpath-node').securityContext.capabilities).toEqual({ drop: ['ALL'] });
  });

  it('mounts an existing Secret instead of making one', () => {
    const values = { token: '', existingSecret: 'mine', existingSecretKey: 'podpath' };
    expect(ofKind('Secret', values)).toEqual([]);
    const [{ projected }] = ofKind('Deployment', values)[0].spec.template.spec.volumes;
    expect(projected.sources).toEqual([{ secret: { name: 'mine', items: [{ key: 'podpath', path: 'token' }] } }]);
  });

  it.each([
    [{}, 443],
    [{ url: 'http://[2001:db8::1]' }, 80],
    [{ url: 'https://podpath.example.com:8443/base' }, 8443],
    [{ probes: { egressTarget: 'example.com:853' } }, 853],
  ])('lets the egress probe out under default-deny with %j', (values, port) => {
    const [{ spec }] = ofKind('NetworkPolicy', values);
    expect(spec.egress.flatMap(({ ports }) => ports ?? [])).toContainEqual({ protocol: 'TCP', port });
  });
});
