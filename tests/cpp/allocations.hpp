#pragma once

namespace rsg::testing {

// Calls of `operator new` so far. A workspace has vectors as well as its buffer, so this sees one
// being made, too.
long allocations();

}  // namespace rsg::testing
