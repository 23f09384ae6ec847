#include "train/ensemble_evaluator.hpp"

#include <algorithm>
#include <cmath>

namespace rsg {
namespace {

constexpr Index most_chunk_rows = 1024;

template <class Byte>
BasicMatrix<Byte> rows_of(BasicMatrix<Byte> matrix, RowSet rows) {
  matrix.data = matrix.address(rows.first, 0);
  matrix.rows = rows.count;
  return matrix;
}

auto predictions_for(const Matrix& x) {
  return [&x](Evaluator& evaluator, const Architecture& architecture, RowSet rows,
              const OutputMatrix& part) {
    evaluator.predict(rows_of(x, rows), architecture.depth(), {}, part);
  };
}

}  // namespace

EnsembleEvaluator::EnsembleEvaluator(const Ensemble& ensemble, const Device& device,
                                     Index most_rows)
    : ensemble_(ensemble) {
  const Index rows = std::min(most_rows, most_chunk_rows);
  for (const auto& member : ensemble.members) {
    evaluators_.push_back(device.make_evaluator(*member));
    evaluators_.back()->reserve(rows, true);
  }
  const Index inputs = ensemble.first().inputs();
  const Index outputs = ensemble.first().outputs();
  const Index each = std::max(rows * std::max(inputs, outputs), inputs * outputs);
  results_.resize(each * evaluators_.size());
}

template <class Compute>
void EnsembleEvaluator::combine(Statistic statistic, const Matrix& x, const OutputJacobians& out,
                                const Compute& compute) {
  for (const auto& member : ensemble_.members) check_inputs(member->architecture, x, all_rows(x));
  const Index members = std::ssize(evaluators_);
  const Index each = std::ssize(results_) / members;
  const Index lines = out.outputs;  // for each row of x
  const Index columns = out.first.columns;
  const Index step = each / (lines * columns);
  for (Index first = 0; first < x.rows; first += step) {
    const RowSet rows{nullptr, std::min(step, x.rows - first), first};
    for (Index m = 0; m < members; ++m) {
      compute(*evaluators_[m], ensemble_.members[m]->architecture, rows,
              dense(reinterpret_cast<std::byte*>(&results_[m * each]), ElementType::float64,
                    rows.count * lines, columns));
    }
    for (Index at = 0; at < rows.count * lines * columns; ++at) {
      const auto mean_of = [&](const auto& term) {
        double sum = term(results_[at]);
        for (Index m = 1; m < members; ++m) sum += term(results_[m * each + at]);
        return sum / static_cast<double>(members);
      };
      const double mean = mean_of([](double value) { return value; });
      const auto square = [&](double value) { return (value - mean) * (value - mean); };
      const double result = statistic == Statistic::mean ? mean : std::sqrt(mean_of(square));
      const Index line = first * lines + at / columns;
      if (!(std::abs(result) <= largest_value(out.first.type)))
        refuse_overflow(ensemble_.first(), "the result for ", Place{.row = line / lines}, " of x");
      out.of_output(line % lines).set(line / lines, at % columns, result);
    }
  }
}

void EnsembleEvaluator::predict(const Matrix& x, const OutputMatrix& out) {
  combine(Statistic::mean, x, {out, 1, 0}, predictions_for(x));
}

void EnsembleEvaluator::spread(const Matrix& x, const OutputMatrix& out) {
  combine(Statistic::deviation, x, {out, 1, 0}, predictions_for(x));
}

void EnsembleEvaluator::jacobian(const Matrix& x, const OutputJacobians& out) {
  combine(Statistic::mean, x, out,
          [&](Evaluator& evaluator, const Architecture&, RowSet rows, const OutputMatrix& part) {
            evaluator.jacobian(rows_of(x, rows), OutputJacobians::stacked(part, out.outputs));
          });
}

void EnsembleEvaluator::jvp(const Matrix& x, const Matrix& v, const OutputMatrix& out) {
  check_vectors(ensemble_.first(), x, "v", v, x.columns, "input");
  combine(Statistic::mean, x, {out, 1, 0},
          [&](Evaluator& evaluator, const Architecture&, RowSet rows, const OutputMatrix& part) {
            evaluator.jvp(rows_of(x, rows), rows_of(v, rows), part);
          });
}

void EnsembleEvaluator::vjp(const Matrix& x, const Matrix& u, const OutputMatrix& out) {
  check_vectors(ensemble_.first(), x, "u", u, ensemble_.first().outputs(), "output");
  combine(Statistic::mean, x, {out, 1, 0},
          [&](Evaluator& evaluator, const Architecture&, RowSet rows, const OutputMatrix& part) {
            evaluator.vjp(rows_of(x, rows), rows_of(u, rows), part);
          });
}

}  // namespace rsg
