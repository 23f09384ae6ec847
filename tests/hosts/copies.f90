! Copies each type of the Fortran module in each way that the language has. Then it changes or frees
! the original, and checks the copy. It stops with the name of the first check that fails.
program copies
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: real64
  use rsg
  implicit none

  type :: model
    type(rsg_network) :: net
    type(rsg_predictor) :: predictor
    type(rsg_trainer) :: trainer
  end type

  type :: nest
    type(model), allocatable :: one, many(:)
  end type

  interface
    integer(c_int64_t) function rsg_network_layers(net) bind(c)
      import
      type(c_ptr), value :: net
    end function
    integer(c_int) function rsg_network_load(path, made) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: made
    end function
    integer(c_int) function rsg_trainer_load(path, threads, made) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int64_t), value :: threads
      type(c_ptr), intent(out) :: made
    end function
    integer(c_int) function rsg_trainer_set_learning_rate(trainer, rates, count) bind(c)
      import
      type(c_ptr), value :: trainer
      real(c_double), intent(in) :: rates(*)
      integer(c_int64_t), value :: count
    end function
  end interface

  ! What a model that was never copied gives: by its network, and by its trainer a step later.
  real(real64) :: x(2, 5), y(5), first(5), later(5)
  integer :: i

  x = reshape([(sin(real(i, real64)), i = 1, 10)], [2, 5])
  y = x(1, :) * x(2, :)
  call without_copies()
  call by_assignment()
  call in_arrays()
  call by_allocation()
  call as_arguments()
  call in_threads()
  call with_c_handles()
  call without_a_backup()
  print '(a)', 'passed'

contains

  function fresh() result(made)
    type(model) :: made
    call made%net%create([2, 6, 1], activation='tanh', output='linear', keep=[1d0, 0.8d0], seed=3)
    call made%net%standardize(x, y)
    call made%predictor%create(made%net, max_rows=2)
    call made%trainer%create(made%net, rsg_options(learning_rate=0.1d0, optimizer='adam', &
      schedule='cosine', schedule_parameter=1d0, seed=4))
    call made%trainer%step(x, y)
    call made%trainer%set_schedule('power', 0.5d0)
    call made%trainer%set_learning_rate(0.05d0)
    call made%trainer%step(2 * x, y)
  end function

  subroutine change(m)
    type(model), intent(inout) :: m
    call m%net%train(x, y, 5, rsg_options(learning_rate=0.1d0))
    call m%predictor%create(m%net, max_rows=3)
    call m%trainer%step(-3 * x, y)
  end subroutine

  impure elemental subroutine free(m)
    type(model), intent(inout) :: m
    call m%net%free()
    call m%predictor%free()
    call m%trainer%free()
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  logical function gives(predictor, wanted)
    type(rsg_predictor), intent(in) :: predictor
    real(real64), intent(in) :: wanted(5)
    real(real64) :: got(5)
    call predictor%predict(x, got)
    gives = all(abs(got - wanted) <= 0)
  end function

  ! That m is as `fresh` made it, and trains on as that would. Then it frees m.
  impure elemental subroutine check(m, how)
    type(model), intent(inout) :: m
    character(*), intent(in) :: how
    type(rsg_predictor) :: predictor
    real(real64) :: got(5)
    call predictor%create(m%net, 5)
    call expect(gives(predictor, first), 'the network: ' // how)
    call predictor%free()
    call expect(gives(m%predictor, first), 'the predictor: ' // how)
    call expect(m%trainer%updates() == 2, 'the count of updates: ' // how)
    call m%trainer%step(x, y)
    call m%trainer%predict(x, got)
    call expect(all(abs(got - later) <= 0), 'the trainer: ' // how)
    call free(m)
  end subroutine

  subroutine without_copies()
    type(model) :: m
    m = fresh()
    call m%net%save('network')
    call m%trainer%save('trainer')
    call m%predictor%predict(x, first)
    call m%trainer%step(x, y)
    call m%trainer%predict(x, later)
    call change(m)
    call expect(.not. gives(m%predictor, first), 'training changes a model')
    call free(m)
    call free(m)
  end subroutine

  subroutine by_assignment()
    type(model) :: m, best, blank
    type(nest) :: outer, other
    m = fresh()
    best%net = m%net
    best%predictor = m%predictor
    best%trainer = m%trainer
    call change(m)
    call best%net%save('network.copy')
    call best%trainer%save('trainer.copy')
    call free(m)
    m = best
    call free(m)
    call check(best, 'assignment')

    m = fresh()
    best = m
    call change(best)
    call free(best)
    call check(m, 'the original of a copy that changed')

    m = fresh()
    best = m
    call change(m)
    call free(m)
    m = best
    call check(m, 'going back')
    call check(best, 'having gone back')

    m = fresh()
    m = m
    m%net = m%net
    best = model(m%net, m%predictor, m%trainer)
    call check(m, 'self-assignment')
    call check(best, 'a constructor')

    outer%one = fresh()
    outer%many = [outer%one, outer%one]
    other = outer
    call check(outer%one, 'an allocatable component')
    call check(outer%many, 'an array component')
    call check(other%one, 'a copy of an allocatable component')
    call check(other%many, 'a copy of an array component')

    m = blank
    call expect(m%net%inputs() == -1, 'a copy of nothing')
    call free(m)
  end subroutine

  subroutine in_arrays()
    type(model) :: m, three(3)
    type(model), allocatable :: list(:)
    type(rsg_network), allocatable :: nets(:)
    m = fresh()
    three = m
    call change(three(3))
    three = three(3:1:-1)
    call free(three(1))
    allocate (list(0), nets(0))
    list = three(2:)
    list = [list, m]
    nets = [m%net]
    nets = [nets, m%net]
    call expect(size(list) == 3 .and. size(nets) == 2, 'arrays that grow')
    call check(m, 'the original of an array')
    call check(three(2:), 'a reversed array')
    list(1)%net = nets(2)
    call check(list, 'an array that grew')
  end subroutine

  subroutine by_allocation()
    type(model) :: m
    type(model), allocatable :: one, moved, many(:)
    class(rsg_network), allocatable :: any_network
    m = fresh()
    allocate (one, source=m)
    allocate (many(2), source=m)
    allocate (any_network, source=m%net)
    call move_alloc(one, moved)
    call change(m)
    call free(m)
    call check(moved, 'source= and move_alloc')
    call check(many, 'an array from source=')
    call any_network%save('network.polymorphic')
    call any_network%free()
  end subroutine

  subroutine fill(to, from)
    type(model), intent(out) :: to
    type(model), intent(in) :: from
    to = from
  end subroutine

  function same(m)
    type(model), intent(in) :: m
    type(model) :: same
    same = m
  end function

  subroutine as_arguments()
    type(model) :: m, filled, returned
    m = fresh()
    filled = m
    call fill(filled, m)
    returned = same(m)
    call check(m, 'the original of arguments')
    call check(filled, 'intent(out)')
    call check(returned, 'a result')
  end subroutine

  subroutine in_threads()
    type(model) :: m, own(4)
    integer :: round, each
    do round = 1, 200
      m = fresh()
      own = m
      !$omp parallel do num_threads(4)
      do each = 1, 4
        call expect(m%net%parameter_count() == 25, 'a network that threads share')
        call check(own(each), 'a copy for each thread')
      end do
      call check(m, 'the original of the threads')
    end do
  end subroutine

  subroutine with_c_handles()
    type(model) :: m, copy
    call expect(rsg_network_load('network' // c_null_char, m%net%handle) == 0, 'loading by C')
    call expect(rsg_trainer_load('trainer' // c_null_char, 1_c_int64_t, m%trainer%handle) == 0, &
      'loading by C')
    call m%predictor%create(m%net, 2)
    call m%net%sync()
    call m%trainer%sync()
    copy = m
    call m%trainer%sync()
    call expect(rsg_trainer_set_learning_rate(m%trainer%handle, [1d0, 0d0], 2_c_int64_t) == 0, &
      'a change by C')
    call free(m)
    call copy%net%sync()
    call expect(rsg_network_layers(copy%net%handle) == 2, 'the handle of a copy')
    call check(copy, 'handles that C made')

    call expect(rsg_trainer_load('trainer' // c_null_char, 1_c_int64_t, m%trainer%handle) == 0, &
      'loading by C')
    call expect(m%trainer%updates() == 2, 'a handle that was never synced')
    call free(m)
  end subroutine

  subroutine without_a_backup()
    type(model) :: m, copy
    integer :: stat
    m = fresh()
    m%trainer%copyable = .false.
    call m%trainer%set_device('cpu')
    copy = m
    call check(m, 'not copyable')
    call copy%trainer%step(x, y, stat=stat)
    call expect(stat == rsg_bad_argument, 'a copy of what is not copyable')
    call expect(index(rsg_message(), 'not copyable') > 0, rsg_message())
    call free(copy)
  end subroutine

end program
