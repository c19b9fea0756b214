// Starts Firefox, through Puppeteer and WebDriver BiDi.
import puppeteer from 'puppeteer-core';
import { ToolError, which } from '../setup/commands.js';
import { watchForStall } from './worker-stall.js';

/** Added to Puppeteer's own. With DNS off, any other background request fails too; the tests' server is 127.0.0.1. */
const OFFLINE_PREFERENCES = {
  'network.dns.disabled': true,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'app.normandy.enabled': false,
  'app.update.auto': false,
  'browser.region.update.enabled': false,
  'dom.push.connection.enabled': false,
  'extensions.systemAddon.update.enabled': false,
  'toolkit.telemetry.enabled': false,
  'toolkit.telemetry.unified': false,
};

/** Returns a Puppeteer browser. Unless `webgl` is 'none' it needs a display, since headless Firefox has no WebGL2. */
export async function launch({ webgl }) {
  const executablePath = which(['firefox-esr', 'firefox']);
  if (!executablePath) throw new ToolError('Firefox is not on PATH.');
  const headless = webgl === 'none';
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath,
    headless,
    extraPrefsFirefox: { ...OFFLINE_PREFERENCES, [headless ? 'webgl.disabled' : 'webgl.force-enabled']: true },
    timeout: 300_000,
    // One call may run a whole table of cases on a software driver.
    protocolTimeout: 600_000,
  });
  const newPage = browser.newPage.bind(browser);
  browser.newPage = async (options) => watchForStall(await newPage(options));
  return browser;
}
