import { testAlert } from '../message.ts';

export const PUBLIC_URL = 'https://podpath.example';
export const COMMAND = `kubectl annotate node 'vps-001' ip='198.51.100.31' && echo "\`date\`" > /tmp/done`;

export function finding(overrides = {}) {
  return {
    rule: 'endpoint-unreachable',
    severity: 'critical',
    confidence: 'confirmed',
    nodes: ['vps-001'],
    summary: 'vps-001 advertises 10.64.212.31, which its peers cannot reach',
    impact: { summary: 'Pods cannot reach vps-001', nodes: ['vps-001', 'home-1'], failingPaths: 1, examples: [] },
    evidence: [{ node: 'home-1', text: 'VXLAN does not arrive at 10.64.212.31' }],
    fix: [
      {
        purpose: 'now',
        title: 'Advertise the public address',
        runOn: 'kubectl',
        commands: [COMMAND],
        disruption: 'None until k3s restarts',
        verify: 'The incident resolves',
      },
    ],
    docs: '/docs/rules/endpoint-unreachable',
    ...overrides,
  };
}

export function alert(overrides = {}) {
  return {
    ...testAlert('inc_1', Date.parse('2026-01-01T00:00:00Z')),
    cluster: { id: 'cl_1', name: 'prod', labels: { env: 'prod' } },
    finding: finding(),
    ...overrides,
  };
}

export function message(overrides = {}) {
  return { id: 'msg_1', kind: 'opened', createdAt: Date.parse('2026-01-01T00:00:01Z'), alert: alert(), ...overrides };
}

export const blame = {
  upgrade: {
    id: 'up_1',
    changes: [{ component: 'kernel', from: '5.15.0', to: '6.8.0' }],
    nodes: ['vps-001'],
    startedAt: '2025-12-31T23:00:00Z',
    endedAt: null,
    verdict: 'regressed',
    incidents: ['inc_1'],
  },
  changes: [{ at: '2025-12-31T23:01:00Z', node: 'vps-001', fact: 'links', text: 'flannel.1: MAC changed' }],
};
