import { describe, expect, it } from 'vitest';
import { readNodeSettings } from './settings.ts';

const MINIMAL = { PODPATH_URL: 'https://podpath.example.com', PODPATH_TOKEN: 'token', NODE_NAME: 'a' };

describe("a reporter's settings", () => {
  it('aim the outside probes at the service by default', () => {
    expect(readNodeSettings(MINIMAL).probes).toMatchObject({
      egress: { host: 'podpath.example.com', port: 443 },
      upstreamName: 'podpath.example.com',
    });
  });

  it('forgive the white space that a Secret or a list tends to have', () => {
    const settings = readNodeSettings({
      ...MINIMAL,
      PODPATH_TOKEN: 'token\n',
      PODPATH_PROBE_CIDRS: '10.0.0.0/8, fd00::/8,',
    });
    expect(settings.service.token()).toBe('token');
    expect(settings.probes.allowedCidrs).toEqual(['10.0.0.0/8', 'fd00::/8']);
  });

  it.each([
    ['PODPATH_URL', ''],
    ['PODPATH_URL', 'podpath.example.com'],
    ['PODPATH_TOKEN', ''],
    ['PODPATH_TOKEN_FILE', '/no/such/file'],
    ['NODE_NAME', ' '],
    ['PODPATH_HOST_PORT', '70000'],
    ['PODPATH_PROBE_CIDRS', '10.0.0.0/33'],
    ['PODPATH_SKIP_PROBES', 'ping'],
    ['PODPATH_EGRESS_TARGET', 'example.com'],
    ['PODPATH_UPSTREAM_NAME', 'a b'],
    ['HTTPS_PROXY', 'socks5://proxy'],
  ])('refuse %s=%j by name', (name, value) => {
    expect(() => readNodeSettings({ ...MINIMAL, [name]: value })).toThrow(`${name} must be`);
  });

  it.each([
    ['https://podpath.example.com', '', true],
    ['https://podpath.example.com', '*', false],
    ['https://podpath.example.com', 'localhost, .example.com', false],
    ['https://podpath.example.com', '*.EXAMPLE.com', false],
    ['https://podpath.example.com', 'ample.com', true],
    ['https://podpath.example.com', 'example.com:443', false],
    ['https://podpath.example.com', 'example.com:8443', true],
    ['https://10.1.2.3', '10.0.0.0/8', false],
    ['https://[fd00::1]', 'fd00::/8', false],
    ['https://11.1.2.3', '10.0.0.0/8', true],
    ['http://podpath.example.com', '', false],
  ])('for %s with NO_PROXY=%j use the proxy: %s', (PODPATH_URL, no_proxy, proxied) => {
    const { proxy } = readNodeSettings({ ...MINIMAL, PODPATH_URL, https_proxy: 'proxy:3128', no_proxy }).service;
    expect(proxy?.href).toBe(proxied ? 'http://proxy:3128/' : undefined);
  });
});
