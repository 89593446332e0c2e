// Makes Jest, Vitest, Mocha and node:test write each test's outcome as events; `report/events.rs` describes them.
//
// NODE_OPTIONS loads this file into every Node process of a test command. In any process but a runner it does nothing.
'use strict';

const { EventEmitter } = require('events');
// Taken now, since tests may replace them.
const { appendFileSync, existsSync, readFileSync, realpathSync } = require('fs');
const { join } = require('path');

// Set while a run reports. A run that one of its tests starts may fail on purpose, and keeps silent.
const MARKER = 'GROK_DELEGATE_REPORTING';

/** @typedef {'passed' | 'failed' | 'broken' | 'skipped'} Outcome */

class Report {
  /** @param {string} runner */
  constructor(runner) {
    this.stem = join(__dirname, 'results', `${runner}.${process.pid}-${Date.now()}`);
    appendFileSync(`${this.stem}.events`, '');
  }

  /** @param {object} event */
  emit(event) {
    appendFileSync(`${this.stem}.events`, `${JSON.stringify(event)}\n`);
  }

  /**
   * @param {string} file
   * @param {string[]} titles The suites around the test, then the test. None for the file as a whole.
   * @param {Outcome} outcome
   */
  add(file, titles, outcome, separator = ' › ') {
    const place = titles.length > 0 ? file + separator : file;
    this.emit({ event: 'test', place, name: titles.join(separator), outcome });
  }

  end(stoppedEarly = false) {
    this.emit({ event: 'end', stopped_early: stoppedEarly });
  }
}

/**
 * Jest and Vitest can write the same JSON document beside their usual output.
 * @param {string} runner
 * @param {(file: string) => string[]} flags
 * @param {string} separator As the runner prints it, so that a name can be copied from its output.
 */
function askForJson(runner, flags, separator) {
  process.env[MARKER] = runner;
  const report = new Report(runner);
  const file = `${report.stem}.json`;
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags(file));
  process.on('exit', () => {
    if (!existsSync(file)) return;
    /** @type {{name: string, status: string, assertionResults: {ancestorTitles: string[], title: string, status: string}[]}[]} */
    const suites = JSON.parse(readFileSync(file, 'utf8')).testResults;
    for (const { name, status, assertionResults: tests } of suites) {
      for (const test of tests) {
        const outcome = test.status === 'passed' || test.status === 'failed' ? test.status : 'skipped';
        report.add(name, [...test.ancestorTitles.filter(Boolean), test.title], outcome, separator);
      }
      if (status === 'failed' && !tests.some((test) => test.status === 'failed')) report.add(name, [], 'broken');
    }
    report.end();
  });
}

/**
 * Mocha takes one reporter only, and node:test wants its reporters given in pairs, so both are overheard instead.
 * @param {(emitter: any, name: string | symbol, data: any) => void} listener
 */
function overhear(listener) {
  const emit = EventEmitter.prototype.emit;
  /** @type {(this: EventEmitter, name: string | symbol, ...details: any[]) => boolean} */
  EventEmitter.prototype.emit = function (name, ...details) {
    listener(this, name, details[0]);
    return emit.call(this, name, ...details);
  };
}

function watchMocha() {
  // It may start itself again with other flags, so only the process that runs the tests sets the marker.
  const report = new Report('mocha');
  /** @type {Record<string | symbol, Outcome | undefined>} */
  const outcomes = { pass: 'passed', fail: 'failed', pending: 'skipped' };
  /** @type {any} */
  let runner;
  overhear((emitter, name, test) => {
    if (!runner && name === 'start' && emitter.suite?.root) {
      runner = emitter;
      process.env[MARKER] = 'mocha';
      report.emit({ event: 'start' });
    }
    if (emitter !== runner) return;
    const outcome = outcomes[name];
    if (outcome) report.add(test.file ?? test.parent?.file ?? '', test.titlePath(), outcome);
    if (name === 'end') report.end(runner.failures > 0 && Boolean(runner.suite.bail()));
  });
}

/** `node --test` gives each file a process of its own, and this is one of them. */
function watchNodeTest() {
  process.env[MARKER] = 'node';
  const report = new Report('node');
  report.emit({ event: 'start' });
  const file = process.argv[1];
  /** @type {string[]} */
  const titles = [];
  /** @type {unknown} */
  let stream;
  let hasFailed = false;
  let hasTests = false;
  overhear((emitter, name, test) => {
    if (typeof name !== 'string' || !name.startsWith('test:') || typeof test?.nesting !== 'number') return;
    stream = stream || emitter;
    if (emitter !== stream) return;
    if (name === 'test:start') titles.splice(test.nesting, titles.length, test.name);
    if (name !== 'test:pass' && name !== 'test:fail') return;
    const isSkipped = Boolean(test.skip || test.todo);
    const outcome = isSkipped ? 'skipped' : name === 'test:pass' ? 'passed' : 'failed';
    const isGroup = test.details?.type === 'suite' || test.details?.error?.failureType === 'subtestsFailed';
    if (isGroup && (outcome === 'passed' || test.details.error?.failureType === 'subtestsFailed')) return;
    hasTests = true;
    hasFailed = hasFailed || outcome === 'failed';
    report.add(file, [...titles.slice(0, test.nesting), test.name], outcome);
  });
  process.on('exit', (code) => {
    if (code !== 0 && !hasFailed) report.add(file, [], 'broken');
    // A file of bare assertions is one test.
    if (code === 0 && !hasTests) report.add(file, [], 'passed');
    report.end();
  });
}

function watchRunner() {
  const [, program, ...words] = process.argv;
  if (!program || !existsSync(program)) return;
  const path = realpathSync(program).replace(/\\/g, '/');
  /** @param {RegExp} flag */
  const has = (flag) => words.some((word) => flag.test(word));
  if (process.env.NODE_TEST_CONTEXT) {
    watchNodeTest();
  } else if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(path)) {
    if (!has(/^--(json|output-?file)/i)) askForJson('jest', (file) => ['--json', `--outputFile=${file}`], ' › ');
  } else if (/\/vitest\/vitest\.mjs$/.test(path) && !has(/^(--outputFile|--reporter=json|(bench|init|list|json)$)/)) {
    const usual = has(/^--reporter/) ? [] : ['--reporter=default'];
    askForJson('vitest', (file) => [...usual, '--reporter=json', `--outputFile.json=${file}`], ' > ');
  } else if (/\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.[cm]?js)?$/.test(path)) {
    watchMocha();
  }
}

if (!process.env[MARKER] && existsSync(join(__dirname, 'results'))) watchRunner();
