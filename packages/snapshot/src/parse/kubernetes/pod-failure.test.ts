import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { trimPod } from './workloads.ts';

const failureOf = (status, name = 'calico-node-x') =>
  trimPod({ metadata: { name, namespace: 'kube-system' }, status }).failure;
const exit = (message) => ({ terminated: { reason: 'Error', exitCode: 1, message } });
const messageOf = (message) => failureOf({ containerStatuses: [{ name: 'agent', state: exit(message) }] }).message;

describe("a pod's failure", () => {
  it('is the same in every phase of a crash loop', () => {
    const at = (second) => exit(`I0101 starting\nE0101 10:00:0${second}.123456  ${second} main.go:9] no route\nbye\n`);
    const phases = [
      { state: at(1) },
      { state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 20s' } }, lastState: at(2) },
      { state: { running: {} }, lastState: at(3) },
    ];

    for (const phase of phases) {
      expect(failureOf({ containerStatuses: [{ name: 'agent', ready: false, ...phase }] })).toEqual({
        container: 'agent',
        reason: 'Error',
        exitCode: 1,
        message: 'no route',
      });
    }
  });

  it('names the init container that holds up the rest', () => {
    const message = 'Back-off pulling image "quay.io/calico/cni:v3.24.5"';
    const initContainerStatuses = [
      { name: 'done', state: { terminated: { exitCode: 0 } } },
      { name: 'install', state: { waiting: { reason: 'ErrImagePull', message } } },
    ];

    expect(failureOf({ initContainerStatuses })).toEqual({
      container: 'install',
      init: true,
      reason: 'ImagePullBackOff',
      message,
    });
  });

  it("is absent for a pod that recovered, and for an application's pod", () => {
    expect(failureOf({ containerStatuses: [{ ready: true, lastState: exit('old') }] })).toBeUndefined();
    expect(failureOf({ containerStatuses: [{ state: exit('private') }] }, 'shop')).toBeUndefined();
  });

  it.each([
    ['db', false, undefined],
    ['canal', false, undefined],
    ['db', true, 'no route'],
    ['calico-system', false, 'no route'],
  ])(
    "of a pod with an agent's name in %s, with hostNetwork %s, has the message %s",
    (namespace, hostNetwork, message) => {
      const status = { containerStatuses: [{ name: 'main', state: exit('no route') }] };
      const { failure } = trimPod({ metadata: { name: 'canal-server-0', namespace }, spec: { hostNetwork }, status });
      expect(failure).toEqual({ container: 'main', reason: 'Error', exitCode: 1, message });
    },
  );

  it.each([
    ['root:hunter2@tcp(db:3306)/x', '[hidden]@tcp(db:3306)/x'],
    ['dial https://admin:hun/ter2@etcd:2379 failed', 'dial [hidden]@etcd:2379 failed'],
    ['dial root:mypass1@db', 'dial [hidden]'],
    ['bad password:hun@ter2 x', 'bad [hidden]'],
    ['bad {"a":"b@c", "d":"hunter2"}', 'bad [hidden]'],
    ['invalid token "hunter2"', 'invalid token [hidden]'],
    ['passphrase=hunter2', 'passphrase [hidden]'],
    ['secret_id=hunter2 pwd=hunter2', 'secret_id [hidden]'],
    ['pwd=hunter2', 'pwd [hidden]'],
    ['--peer-router-passwords aHVudGVyMg==', '--peer-router-passwords [hidden]'],
    ['bgp_peers=10.0.0.1:65000:hunter2:false', 'bgp_peers [hidden]'],
    ['Authorization: token 123e4567-e89b-12d3-a456-426614174000', 'Authorization [hidden]'],
    ['x509: certificate signed by unknown authority', 'x509: certificate signed by unknown authority'],
    ['pull cilium:v1.16@sha256:abc: not found', 'pull cilium:v1.16@sha256:abc: not found'],
  ])('sends %j as %j', (message, sent) => {
    expect(messageOf(message)).toBe(sent);
  });

  it.each([
    'failed: https://admin:hunter2@etcd:2379',
    'failed: GET https://registry/blob?signature=hunter2',
    'failed with Authorization: Bearer hunter2',
    'failed: AWS_SECRET_ACCESS_KEY=hunter2',
    'failed: password: "my hunter2"',
    'failed: --auth-token hunter2',
    'failed: config {"a":"hunter2"}',
    'failed: eyJhbGciOi.hunter2.sig',
    'failed: abcdefgh/ijklmnop/hunter2/qrstuvwxyzABCDEFG=',
    '-----BEGIN PRIVATE KEY-----\nhunter2',
  ])('keeps the secret out of %j', (message) => {
    expect(messageOf(message)).not.toContain('hunter2');
  });

  it('is one short line, whatever was written', () => {
    const property = fc.property(fc.string({ unit: 'binary', maxLength: 6000, size: 'max' }), (message) => {
      expect(messageOf(message) ?? '').toMatch(/^\P{Cc}{0,300}$/u);
    });
    fc.assert(property, { numRuns: 30, seed: 1 });
  });
});
