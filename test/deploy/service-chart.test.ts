import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMetrics, readSettings } from '@podpath/runtime';
import { expect, it } from 'vitest';
import { helm, objectsIn, withFirstValues } from '../reporter/chart.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith, program } from '../support/requirements.ts';

const CHART = join(import.meta.dirname, '../../infra/helm/podpath');
const REQUIRED = { image: { repository: 'example.test/podpath' }, existingSecret: 'settings' };
const EVERYTHING = {
  worker: { autoscaling: { enabled: true } },
  ingress: { host: 'podpath.example' },
  serviceMonitor: { enabled: true },
};

/** The objects by kind and name. */
function render(values = {}, chart = CHART) {
  const objects = objectsIn(helm('template', { ...REQUIRED, ...values }, ['--name-template=podpath'], chart));
  return Object.fromEntries(objects.map((object) => [`${object.kind} ${object.metadata.name}`, object]));
}

const podsIn = (objects) => ['api', 'worker'].map((role) => objects[`Deployment podpath-${role}`].spec.template);

describeWith({ programs: ['helm', 'promtool'] }, "the service's chart", () => {
  it('passes helm lint', () => {
    expect(helm('lint', { ...REQUIRED, ...EVERYTHING }, ['--strict'], CHART)).toContain('0 chart(s) failed');
  });

  it('scales the API and the workers separately, behind an Ingress with TLS', () => {
    const objects = render({ ...EVERYTHING, api: { replicas: 5 } });
    expect(objects['Deployment podpath-api'].spec.replicas).toBe(5);
    expect(objects['Deployment podpath-worker'].spec.replicas).toBeUndefined();
    expect(objects['HorizontalPodAutoscaler podpath-worker'].spec.minReplicas).toBe(2);
    expect(objects['Ingress podpath-api'].spec.tls).toEqual([
      { hosts: ['podpath.example'], secretName: 'podpath-tls' },
    ]);
    const { env } = podsIn(objects)[0].spec.containers[0];
    const settings = readSettings(Object.fromEntries(env.map(({ name, value }) => [name, value])));
    expect(settings.publicUrl).toBe('https://podpath.example');
  });

  it.each([
    [{ existingSecret: '' }, 'existingSecret'],
    [{ image: { repository: 'x', digest: 'latest' } }, 'digest'],
    [{ serviceMonitor: { enable: true } }, 'enable'],
  ])('refuses %j', (values, message) => {
    expect(() => render(values)).toThrow(message);
  });

  it('gives every pod the digest, annotations, volumes and account', () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const values = {
      image: { repository: 'r', digest },
      podAnnotations: { note: 'x' },
      extraVolumes: [{ name: 'ca', configMap: { name: 'database-ca' } }],
      extraVolumeMounts: [{ name: 'ca', mountPath: '/etc/database' }],
      serviceAccount: { create: true, name: 'mine', annotations: { role: 'y' } },
    };
    const objects = render(values);
    expect(objects['ServiceAccount mine'].metadata.annotations).toEqual({ role: 'y' });
    for (const pod of podsIn(objects)) {
      expect(pod).toMatchObject({
        metadata: { annotations: values.podAnnotations },
        spec: {
          serviceAccountName: 'mine',
          volumes: values.extraVolumes,
          containers: [{ image: `r@${digest}`, volumeMounts: values.extraVolumeMounts }],
        },
      });
    }
    expect(render({ serviceAccount: { create: false, name: 'mine' } })['ServiceAccount mine']).toBeUndefined();
  });

  it('labels everything, and keeps its own labels and selectors', () => {
    const objects = render({ ...EVERYTHING, commonLabels: { team: 'net', 'app.kubernetes.io/name': 'mine' } });
    for (const { metadata, spec } of [...Object.values(objects), ...podsIn(objects)]) {
      expect(metadata.labels).toMatchObject({ team: 'net', 'app.kubernetes.io/name': 'podpath' });
      expect(JSON.stringify(spec?.selector ?? {})).not.toContain('team');
    }
  });

  it("upgrades from the first release's values, and keeps that release's account", () => {
    const expected = render(EVERYTHING);
    expect(podsIn(expected).map(({ spec }) => spec.serviceAccountName)).toEqual(['default', 'default']);
    expect(Object.keys(expected).join()).not.toContain('ServiceAccount');
    expect(render(EVERYTHING, withFirstValues(CHART))).toEqual(expected);
  });

  it('has the API and the workers scraped with the operator key, if asked to', () => {
    expect(Object.keys(render()).join()).not.toMatch(/ServiceMonitor|PrometheusRule/);
    const objects = render({ serviceMonitor: { enabled: true, alerts: false, labels: { release: 'prometheus' } } });
    const { metadata, spec } = objects['ServiceMonitor podpath'];
    expect(metadata.labels.release).toBe('prometheus');
    expect(spec.endpoints[0].authorization.credentials).toEqual({ name: 'settings', key: 'PODPATH_OPERATOR_KEY' });
    for (const role of ['api', 'worker']) {
      expect(objects[`Service podpath-${role}`]).toMatchObject({
        metadata: { labels: spec.selector.matchLabels },
        spec: { ports: [{ name: spec.endpoints[0].port }] },
      });
    }
    expect(objects['PrometheusRule podpath']).toBeUndefined();
  });

  it('has alert rules on real metrics, which fire on a sick service and not on a sound one', () => {
    const rules = render(EVERYTHING)['PrometheusRule podpath'].spec;
    const { registry } = createMetrics();
    for (const [name] of JSON.stringify(rules).matchAll(/podpath_\w+/g))
      expect(registry.getSingleMetric(name.replace(/_count$/, '')), name).toBeDefined();

    const series = (name, role, values, labels = '') => ({
      series: `${name}{namespace="podpath", job="podpath-${role}", ${labels}}`,
      values,
    });
    const story = (firing: number, isSick: boolean) => ({
      interval: '1m',
      input_series: [
        series('up', 'api', isSick ? '0x40' : '1x40'),
        series('up', 'worker', isSick ? '0x40' : '1x40'),
        series('podpath_queue_lag_seconds', 'api', isSick ? '0+60x40' : '2x40', 'kind="evaluate"'),
        series('podpath_http_request_duration_seconds_count', 'api', '0+100x40', 'status="200"'),
        series('podpath_http_request_duration_seconds_count', 'api', isSick ? '0+50x40' : '0+1x40', 'status="503"'),
        series('podpath_delivery_attempts_total', 'worker', '0+1x40', 'type="slack", outcome="retry"'),
        series(
          'podpath_delivery_attempts_total',
          'worker',
          isSick ? '7x40' : '0+1x40',
          'type="slack", outcome="delivered"',
        ),
      ],
      promql_expr_test: [
        {
          expr: 'count(ALERTS{alertstate="firing"}) or vector(0)',
          eval_time: '30m',
          exp_samples: [{ labels: '{}', value: firing }],
        },
      ],
    });
    const cwd = scratchFolder('rules');
    const tests = [story(0, false), story(rules.groups[0].rules.length, true)];
    writeFileSync(join(cwd, 'rules.json'), JSON.stringify(rules));
    writeFileSync(join(cwd, 'tests.json'), JSON.stringify({ rule_files: ['rules.json'], tests }));
    const promtool = (...args) => execFileSync(program('promtool'), args, { cwd, encoding: 'utf8' });
    expect(promtool('check', 'rules', 'rules.json')).toContain('SUCCESS');
    expect(promtool('test', 'rules', 'tests.json')).toContain('SUCCESS');
  });
});
