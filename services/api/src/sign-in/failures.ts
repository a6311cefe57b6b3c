import type { Context } from 'hono';
import { html } from 'hono/html';
import { PROBLEMS, Problem, type ProblemCode } from '../http/problem.ts';
import { docsPage } from '../pages/layout.ts';

const POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; frame-ancestors 'none'";

/** Turns a provider's failure into a refusal that names its cause. */
export async function blamingProvider<Result>(code: ProblemCode, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const { ProviderError } = await import('./openid.ts');
    if (!(error instanceof ProviderError)) throw error;
    throw new Problem(code, `The exchange with the OpenID provider failed: ${error.message}.`);
  }
}

/** Shows a refusal as a page, for the routes that a person's browser opens. */
export async function withFailurePage(http: Context, answer: () => Promise<Response>): Promise<Response> {
  // The address holds the provider's code.
  http.header('referrer-policy', 'no-referrer');
  try {
    return await answer();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const body = html`<p role="alert">${error.message}</p><p><a href="/">Sign in again</a></p>`;
    http.header('content-security-policy', POLICY);
    return http.html(docsPage('You are not signed in', html``, body), PROBLEMS[error.code].status);
  }
}
