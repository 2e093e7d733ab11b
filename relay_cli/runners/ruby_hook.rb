# Ruby loads this into each process of a check. It notes how each test of RSpec, Minitest or test-unit ends.
# It requires nothing, since Bundler refuses to start once another version of a gem has been loaded.
module RelayReport
  FOLDER = ENV["RELAY_RUBY_REPORTS"]
  NAME_OF = Module.instance_method(:name)

  class << self
    # A runner that the tests themselves start is not one of the check's own.
    def claim(runner)
      return if @runner
      ENV.delete("RELAY_RUBY_REPORTS")
      @runner, @folder = runner, Dir.pwd
      @file = File.open(File.join(FOLDER, "ruby-#{Process.pid}-#{Time.now.to_f}"), "ab")
      @file.sync = true
    rescue SystemCallError
      nil
    end

    # The block gives the file, title, status and message. No fault in it may fail a test.
    def note(runner)
      return unless @file && runner.equal?(@runner)
      file, title, status, message = yield
      fields = [File.expand_path(file.to_s, @folder), title, status, message]
      @file.write(fields.map { |field| field.to_s.b.delete("\0") + "\0" }.join)
    rescue StandardError
      nil
    end

    def describe(error)
      error && "#{error.class}: #{error.message}"
    end
  end

  module ForMinitest
    def start(*)
      RelayReport.claim(self)
      super
    end

    def record(result)
      RelayReport.note(self) do
        status = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
        title = "#{result.klass}##{result.name.to_s.sub(/\Atest_\d{4}_/, '')}" # a spec is numbered by its place
        error = result.failure.is_a?(Minitest::UnexpectedError) ? result.failure.error : result.failure
        [result.source_location.first, title, status, result.skipped? ? error.message : RelayReport.describe(error)]
      end
      super
    end
  end

  module ForRSpec
    def start(*)
      RelayReport.claim(self)
      super
    end

    def example_finished(example)
      RelayReport.note(self) do
        result = example.execution_result
        status = result.status == :pending ? "skipped" : result.status
        message = result.pending_message || RelayReport.describe(result.exception)
        [example.metadata[:rerun_file_path], example.full_description, status, message]
      end
      super
    end

    def notify_non_example_exception(error, context)
      RelayReport.claim(self)
      RelayReport.note(self) { [context[/while loading (.*)\.$/, 1], "", "failed", RelayReport.describe(error)] }
      super
    end
  end

  module ForTestUnit
    def run(result, *, **)
      RelayReport.claim(result)
      known = result.respond_to?(:faults) && result.faults.size
      super
    ensure
      RelayReport.note(result) do
        faults = result.faults.drop(known).grep_v(Test::Unit::Notification)
        failure = faults.find { |fault| fault.is_a?(Test::Unit::Failure) || fault.is_a?(Test::Unit::Error) }
        status = failure ? "failed" : faults.empty? ? "passed" : "skipped"
        place = self[:source_location] || self.class.instance_method(method_name).source_location
        [place.first, "#{self.class.name}##{local_name}", status, (failure || faults.first)&.message]
      end
    end
  end

  HOOKS = {
    "Minitest::CompositeReporter" => ForMinitest,
    "RSpec::Core::Reporter" => ForRSpec,
    "Test::Unit::TestCase" => ForTestUnit
  }.freeze

  if FOLDER
    # Ruby has already loaded what its command line requires.
    HOOKS.each { |name, hook| Object.const_get(name).prepend(hook) if Object.const_defined?(name) }
    TracePoint.new(:end) do |point|
      hook = HOOKS[NAME_OF.bind(point.self).call]
      point.self.prepend(hook) if hook
    end.enable
  end
end
